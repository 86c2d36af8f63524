/* The list of self-tests, which each new context gets. */
#include "self_tests.h"

extern const struct operation memory_helper;

/* Only `bench` and `bandwidth` run these kernels, and they verify each result before they report a
 * time. */
static const struct self_test verified_probes = {"probes",
                                                 {&instructions_operation, &memory_helper}};

const struct self_test *const self_tests[] = {
    &popcount_self_test,  &bitextract_self_test, &bitinsert_self_test,
    &bitpack_self_test,   &bitunpack_self_test,  &bsmad_self_test,
    &bandwidth_self_test, &sgemm_self_test,      &pack_self_test,
    &igemm_self_test,     &index_self_test,      &search_self_test,
    &kmeans_self_test,    &verified_probes,      NULL,
};

bitmill_status bitmill_context_create(const bitmill_context_options *options,
                                      bitmill_context **context, bitmill_error *error) {
    return create_context(options, self_tests, context, error);
}
