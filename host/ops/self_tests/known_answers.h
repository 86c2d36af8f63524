#include <stdint.h>
static const uint32_t popcount_answers[6] = {0};
static const uint32_t bitextract_answers[2] = {0};
static const uint32_t bitinsert_answers[2] = {0};
static const uint32_t bsmad_answers[3] = {0};
static const uint32_t sgemm_answers[6] = {0};
static const uint32_t igemm_answers[256] = {0};
static const uint32_t search_answers[24] = {0};
static const uint32_t kmeans_answers[2] = {0};
