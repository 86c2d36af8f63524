/* The lists of all variant tables, for the harness and the tools. */
#include "variants.h"

const struct operation *const operations[] = {
    &popcount_operation,  &bitextract_operation,
    &bitinsert_operation, &bitpack_operation,
    &bitunpack_operation, &bsmad_operation,
    &bandwidth_operation, &instructions_operation,
    &sgemm_operation,     &pack_operation,
    &igemm_operation,     &search_operation,
    &kmeans_operation,    NULL,
};

extern const struct operation memory_helper, split_stand_in_helper, convert_helper,
    search_rows_helper, search_sort_helper, search_first_scan_helper, search_select_helper,
    search_encode_helper, search_direct_helper, search_inspect_helper, kmeans_steps_helper;

const struct operation *const helpers[] = {
    &memory_helper,        &split_stand_in_helper,    &convert_helper,       &search_rows_helper,
    &search_sort_helper,   &search_first_scan_helper, &search_select_helper, &search_encode_helper,
    &search_direct_helper, &search_inspect_helper,    &kmeans_steps_helper,  NULL,
};
