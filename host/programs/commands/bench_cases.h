/* The cases that `bench` times for each operation. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "test_run.h"
#include "values.h"

#include <string.h>

/* The settings from which default problem sizes are derived. */
struct scale {
    size_t stream_bytes;
    size_t matrix_side;
    bool quick, on_gpu;
};

struct benchmark {
    const struct suite *suite;
    unsigned ranks; /* a bit for each number of dimensions that its --shape may have */
    enum ceiling ceiling;
    const enum option_id *options; /* the options that affect the case */
    /* Returns the case for a shape, or the default case for NULL. Exits on bad options. */
    struct test_case (*make_case)(const struct options *options, const size_t *shape,
                                  struct scale scale);
    /* Optional: changes the case into each of several, for `turn` = 0, 1, 2 and so on. Returns
     * false after the last. */
    bool (*vary)(const struct options *options, size_t turn, struct test_case *test);
    /* Optional: whether the ceiling bounds this case. */
    bool (*meets_ceiling)(const struct test_case *test);
};

#define RANK(dimensions) (1U << (dimensions))

/* Every operation except the probes that measure ceilings. The list ends in a NULL suite. */
extern const struct benchmark benchmarks[];

struct test_case igemm_case(const struct options *options, const size_t *shape, struct scale scale);
bool vary_igemm(const struct options *options, size_t turn, struct test_case *test);
bool is_thin_product(const struct test_case *test);

struct test_case pack_case(const struct options *options, const size_t *shape, struct scale scale);
bool vary_pack(const struct options *options, size_t turn, struct test_case *test);

struct test_case search_case(const struct options *options, const size_t *shape,
                             struct scale scale);
bool is_thin_search(const struct test_case *test);

struct test_case scores_case(const struct options *options, const size_t *shape,
                             struct scale scale);
struct test_case cluster_case(const struct options *options, const size_t *shape,
                              struct scale scale);
bool vary_cluster(const struct options *options, size_t turn, struct test_case *test);

struct test_case pick_case(const struct options *options, const size_t *shape, struct scale scale);

struct test_case kmeans_case(const struct options *options, const size_t *shape,
                             struct scale scale);

/* Whether a value of --data names a file, rather than a kind of generated rows. */
static inline bool is_data_path(const char *data) {
    return strpbrk(data, "./") != NULL;
}

#endif
