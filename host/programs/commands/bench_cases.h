/* What `bench` times for each operation. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "survey.h"
#include "values.h"

/* What default sizes depend on. */
struct scale {
    size_t stream_bytes;
    size_t matrix_side;
    bool quick;
};

struct benchmark {
    const struct suite *suite;
    size_t dimensions; /* in its --shape */
    enum ceiling ceiling;
    /* The case for a shape, or for NULL the default one. Refuses bad options. */
    struct test_case (*make_case)(const struct options *options, const size_t *shape,
                                  struct scale scale);
};

/* All but bandwidth, whose cases are the ceilings. The list ends in a NULL suite. */
extern const struct benchmark benchmarks[];

#endif
