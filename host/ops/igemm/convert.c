/* Converts a packed factor to the form that a kernel reads: planes, bytes or spread planes. */
#include "problem.h"

static bool makes_bytes(const struct device *device, const void *form) {
    (void)device;
    return *(const enum form *)form == AS_BYTES;
}

/* `steps` counts the runs of 32 terms that an item takes. */
static const struct variant variants[] = {
    {.name = "cpu",
     .source = "igemm/cpu_convert.cl",
     .geometry = {.group = 1, .steps = 256},
     .audience = FOR_CPUS,
     .suits = makes_bytes},
    {.name = "portable", .source = "igemm/convert.cl", .geometry = {.group = 256, .steps = 1}},
};

const struct operation convert_helper = {"igemm-convert", variants, COUNT_OF(variants),
                                         .helps = "igemm"};

static struct packed converted_shape(struct coded_matrix factor, size_t k, enum form form) {
    size_t lines = factor.matrix.lines;
    return form == AS_SPREAD_PLANES ? shape_in_form(8 * lines, k, 1, false)
                                    : shape_in_form(lines, k, factor.format.bits, form == AS_BYTES);
}

size_t converted_bytes(struct coded_matrix factor, size_t k, enum form form) {
    return form == (factor.as_bytes ? AS_BYTES : AS_PLANES)
               ? 0
               : packed_data_bytes(converted_shape(factor, k, form));
}

static void convert_lines(struct job *job, const struct program *program,
                          struct coded_matrix factor, size_t k, enum form form, struct packed to) {
    struct packed from = factor.matrix;
    /* The kernels cover whole line groups, and whole blocks of each plane. */
    size_t runs = round_up(from.lines, GROUP_LINES) * round_up(larger(k, 1), KIB) / 32;
    size_t groups = divide_up(runs, (size_t)program->geometry.group * program->geometry.steps);
    if (form == AS_BYTES)
        LAUNCH(job, program, "planes_to_bytes", groups, PACKED(from), PACKED(to));
    else
        LAUNCH(job, program, "make_planes", groups, PACKED(from), U32(factor.as_bytes), PACKED(to),
               U32(form == AS_SPREAD_PLANES));
    job_pace(job);
}

struct packed convert(struct job *job, struct coded_matrix factor, size_t k, enum form form,
                      struct view space) {
    if (converted_bytes(factor, k, form) == 0)
        return factor.matrix;
    struct packed from = factor.matrix, to = converted_shape(factor, k, form);
    to.data = space;
    to.sums = from.sums;

    const struct program *program = job_helper(job, &convert_helper, &form);
    size_t fit = job_launch_items(job, program, k);
    if (fit >= from.lines || form == AS_SPREAD_PLANES) { /* only thin factors are spread */
        convert_lines(job, program, factor, k, form, to);
    } else {
        size_t lines = aligned_lines(fit);
        for (size_t first = 0; first < from.lines && job_ok(job); first += lines) {
            factor.matrix = packed_lines(from, first, lines);
            convert_lines(job, program, factor, k, form, packed_lines(to, first, lines));
        }
    }

    /* A kernel that reads spread planes expects the original numbers of lines and planes. */
    to.lines = from.lines;
    to.planes = form == AS_BYTES ? 1 : factor.format.bits;
    return to;
}
