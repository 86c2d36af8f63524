/* Builders for the test cases of search. Most take a case and return a modified copy. */
#ifndef CASE_MAKERS_H
#define CASE_MAKERS_H

#include "suite.h"

/* The rows in one of the index's tiles. */
#define ROW_TILE ((size_t)256)

void list_bit_cases(const struct case_request *request);
void list_vector_cases(const struct case_request *request);

/* A search for the best k hits, or for all hits if k is 0. `length` is in bits or dimensions,
 * according to the metric. */
struct test_case nearest(size_t rows, size_t queries, size_t length, enum row_pattern pattern,
                         bitmill_metric metric, size_t k);

struct test_case tversky(struct test_case test, unsigned alpha, unsigned beta); /* in thousandths */

/* Sets the element types of the rows and of the queries. `queries` is 0 for the default. */
struct test_case made_of(struct test_case test, bitmill_element rows, bitmill_element queries);

/* These two set the cutoff, for bits and for vectors. */
struct test_case within(struct test_case test, size_t numerator, size_t denominator);
struct test_case within_float(struct test_case test, float score);

struct test_case exclusive(struct test_case test);
struct test_case with_results(struct test_case test, enum result_form result_form);
struct test_case all_pairs(struct test_case test, bool unique);
struct test_case earlier(struct test_case test);
struct test_case streamed(struct test_case test, size_t device_bytes);
struct test_case filtered(struct test_case test, enum filter_kind kind, double fraction);
struct test_case grown(struct test_case test, size_t adds, size_t rows_per_add);
struct test_case thinned(struct test_case test, double fraction);
struct test_case without_oldest(struct test_case test, double fraction);

/* Emits a case with a cutoff three times: as lists, as counts, and as the best five hits. */
void offer_cutoff(const struct case_request *request, struct test_case test);

/* Emits the case with filters that allow no rows, few, half, nearly all and all, and with a filter
 * for each query. */
void offer_filters(const struct case_request *request, struct test_case test);

/* Emits the case after adds and removals of many sizes. The case needs at least 2,000 rows. */
void offer_histories(const struct case_request *request, struct test_case test);

#endif
