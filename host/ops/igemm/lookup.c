#include "lookup.h"

#include "choices.h"

/* These must match cl/igemm/cpu_lookup.cl. */
enum {
    DIGIT_BITS = 4,
    STRIP_LINES = 32,
    CHUNK_TERMS = 8 * CHUNK_BYTES,
    DIGITS_AT_ONCE = 8 /* digits that share one transposition of the planes */
};

const char *const lookup_flavors[] = {"-DDIGITS=1", "-DDIGITS=2", NULL};

static size_t digits_of(const struct coded_matrix *factor) {
    return divide_up(factor->format.bits, DIGIT_BITS);
}

/* Times with AVX2, where a multiply-add of bytes takes 1. They are fitted to `bitmill bench igemm
 * --all-variants` for 1 to 256 rows. All but the last are for one term. */
static const double looking_up = 0.09;  /* for each digit of a row, and plane of a line */
static const double transposing = 0.12; /* for each plane of a line */
static const double tabulating = 3;     /* for each digit of a row, and panel of lines */
static const double widening = 32;      /* for each row that is packed as planes */
static const double launching = 5e5;    /* for launching the kernel that widens those rows */

/* The estimated time if A becomes the lookup tables, and B is read as planes. */
static double lookup_time(const struct igemm_problem *p) {
    size_t rows = p->a.matrix.lines, lines = p->b.matrix.lines;
    size_t digits = round_up(rows * digits_of(&p->a), 2);
    double planes = (double)round_up(lines, STRIP_LINES) * p->b.format.bits;
    double for_each_term = planes * (double)digits * looking_up +
                           planes * (double)divide_up(digits, DIGITS_AT_ONCE) * transposing +
                           (double)digits * (double)divide_up(lines, PANEL_LINES) * tabulating;
    double time = for_each_term * (double)round_up(p->k, CHUNK_TERMS);
    if (!p->a.as_bytes)
        time += (double)round_up(rows, GROUP_LINES) * (double)p->k * widening + launching;
    return time;
}

/* The same product, with the factor that makes the better tables as A. */
static struct igemm_problem tables_first(const struct igemm_problem *p) {
    struct igemm_problem other = swap_factors(p);
    if (p->a.as_bytes || p->b.as_bytes)
        return p->a.as_bytes ? *p : other;
    return lookup_time(p) <= lookup_time(&other) ? *p : other;
}

unsigned lookup_flavor(const struct device *device, const void *problem) {
    (void)device;
    struct igemm_problem p = tables_first(problem);
    return (unsigned)digits_of(&p.a) - 1;
}

const char *refuse_without_planes(const struct device *device, const void *problem) {
    (void)device;
    const struct igemm_problem *p = problem;
    return p->a.as_bytes && p->b.as_bytes ? "needs a factor that is packed as planes" : NULL;
}

/* How much longer a lookup takes than with AVX2 alone, measured in the CPU's own multiply-adds of
 * bytes. The value for AVX-512 VNNI lies between a Xeon's 7 and a Zen 5's 14. The others are
 * estimates, from counting instructions. */
static double lookup_slowdown(unsigned features) {
    if (features & CPU_NEON)
        return features & CPU_NEON_DOT ? 6 : 2;
    return features & CPU_AVX512_VNNI ? 10
           : features & CPU_AVX_VNNI  ? 3
           : features & CPU_AVX512    ? 1.5
                                      : 1;
}

bool is_faster_by_lookup(const struct device *device, const void *problem) {
    if (!has_byte_shuffle(device) || refuse_without_planes(device, problem))
        return false;
    struct igemm_problem p = tables_first(problem);
    double products = (double)p.a.matrix.lines * (double)p.b.matrix.lines * (double)p.k;
    return lookup_time(&p) * lookup_slowdown(device->cpu_features) <
           products * cpu_cost(device, &p);
}

void enqueue_lookup(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = tables_first(problem);
    multiply_in_forms(job, program, &p, AS_BYTES, AS_PLANES);
}
