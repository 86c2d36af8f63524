/* The words in which the cases of search are written. Each takes a case and gives a changed one. */
#ifndef CASE_MAKERS_H
#define CASE_MAKERS_H

#include "suite.h"

/* The rows in one of the index's tiles. */
#define ROW_TILE ((size_t)256)

void list_bit_cases(const struct case_request *request);
void list_vector_cases(const struct case_request *request);

/* The best k, or for 0 every hit. The metric says whether `length` counts bits or dimensions. */
struct test_case nearest(size_t rows, size_t queries, size_t length, enum row_pattern pattern,
                         bitmill_metric metric, size_t k);

struct test_case exclusive(struct test_case test);
struct test_case delivered(struct test_case test, enum delivery delivery);
struct test_case all_pairs(struct test_case test, bool unique);
struct test_case earlier(struct test_case test);
struct test_case streamed(struct test_case test, size_t device_bytes);
struct test_case filtered(struct test_case test, enum filter_kind kind, double share);
struct test_case grown(struct test_case test, size_t adds, size_t rows_per_add);
struct test_case thinned(struct test_case test, double share);
struct test_case without_oldest(struct test_case test, double share);

/* A case with a cutoff: as lists, as counts alone, and as the best few. */
void offer_cutoff(const struct case_request *request, struct test_case test);

/* With filters that let through few rows, half, nearly all, all and none, and with a
 * filter for each query. */
void offer_filters(const struct case_request *request, struct test_case test);

/* After adds and removals of many sizes. The case needs at least 2,000 rows. */
void offer_histories(const struct case_request *request, struct test_case test);

#endif
