/* The list of test suites, one for each operation. */
#include "suite.h"

const struct suite *const suites[] = {
    &bandwidth_suite,
    &instructions_suite,
    &popcount_suite,
    &bitextract_suite,
    &bitinsert_suite,
    &bitpack_suite,
    &bitunpack_suite,
    &bsmad_suite,
    &sgemm_suite,
    &pack_suite,
    &igemm_suite,
    &search_suite,
    &scores_suite,
    &cluster_suite,
    &pick_suite,
    &kmeans_suite,
    NULL,
};
