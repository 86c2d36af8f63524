/* Converts command-line options to the settings of host/intake/. */
#include "input_options.h"

#include "console.h"
#include "file_kinds.h"
#include "search/collection.h"
#include "values.h"

#include <string.h>

/* The position of the value among the choices, counted from 1; or 0 if the option is not set. */
static int choice_or_zero(const struct options *options, enum option_id id,
                          const char *const *choices) {
    return choice_option(options, id, choices, -1) + 1;
}

struct file_settings file_settings_of(const struct options *options) {
    int mark = choice_or_zero(options, OPTION_DECIMAL, (const char *[]){"point", "comma", NULL});
    int header = choice_or_zero(options, OPTION_HEADER, (const char *[]){"yes", "no", NULL});
    const char *query = options->values[OPTION_QUERY];
    return (struct file_settings){
        .column = options->values[OPTION_COLUMN],
        .columns = options->values[OPTION_COLUMNS],
        .has_file_of_ids = is_set(options, OPTION_IDS),
        .id_column = options->values[OPTION_ID_COLUMN],
        .digits = (enum digits)choice_or_zero(options, OPTION_DIGITS, radix_names),
        .decimal_mark = "\0.,"[mark],
        .has_header = header == 1,
        .has_no_header = header == 2,
        .typed_digits = query ? strlen(query) : 0};
}

struct table_hints table_hints_for(const struct options *options, enum table_use use) {
    struct file_settings settings = file_settings_of(options);
    return table_hints_of(&settings, use);
}

bitmill_metric metric_option(const struct options *options, bitmill_metric fallback) {
    static const bitmill_metric metrics[] = {BITMILL_HAMMING, BITMILL_TANIMOTO, BITMILL_DICE,
                                             BITMILL_TVERSKY, BITMILL_COSINE,   BITMILL_DOT,
                                             BITMILL_L2};
    const char *names[COUNT_OF(metrics) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        names[i] = bitmill_metric_name(metrics[i]);
    int choice = choice_option(options, OPTION_METRIC, names, -1);
    return choice < 0 ? fallback : metrics[choice];
}

size_t code_bits_option(const struct options *options) {
    return (size_t[]){
        0, 8, 1}[choice_or_zero(options, OPTION_CODE_BITS, (const char *[]){"8", "1", NULL})];
}

static enum encoding encoding_option(const struct options *options, enum option_id id) {
    const char *names[] = {encoding_name(BITS), encoding_name(PACKED), encoding_name(PACKED_128),
                           encoding_name(SIGN), NULL};
    return (enum encoding)choice_or_zero(options, id, names);
}

struct row_settings row_settings_of(const struct options *options) {
    int word = choice_or_zero(options, OPTION_WORD, (const char *[]){"8", "16", "32", "64", NULL});
    int order = choice_or_zero(options, OPTION_BIT_ORDER, (const char *[]){"little", "big", NULL});
    return (struct row_settings){
        .file = file_settings_of(options),
        .has_metric = is_set(options, OPTION_METRIC),
        .metric = metric_option(options, BITMILL_HAMMING),
        .has_radius = is_set(options, OPTION_RADIUS),
        .code_bits = code_bits_option(options),
        .encoding = encoding_option(options, OPTION_ENCODING),
        .query_encoding = encoding_option(options, OPTION_QUERY_ENCODING),
        .bits = integer_option(options, OPTION_BITS, 1, BITMILL_MAX_SEARCH_BITS, 0),
        .word_bits = word ? 4U << word : 0,
        .bit_order = (enum bit_order)order,
        .ignores_type = is_set(options, OPTION_IGNORE_TYPE)};
}

static struct given_number number_option(const struct options *options, enum option_id id) {
    return (struct given_number){.is_given = is_set(options, id), .text = options->values[id]};
}

static struct criteria_settings criteria_settings_of(const struct options *options) {
    return (struct criteria_settings){
        .has_metric = is_set(options, OPTION_METRIC),
        .metric = metric_option(options, BITMILL_HAMMING),
        .k = integer_option(options, OPTION_K, 1, INT64_MAX, 0),
        .candidates = integer_option(options, OPTION_CANDIDATES, 1, INT64_MAX, 0),
        .radius = number_option(options, OPTION_RADIUS),
        .threshold = number_option(options, OPTION_THRESHOLD),
        .alpha = number_option(options, OPTION_ALPHA),
        .beta = number_option(options, OPTION_BETA),
        .is_exclusive = is_set(options, OPTION_EXCLUSIVE)};
}

size_t k_option(const struct options *options) {
    struct criteria_settings settings = criteria_settings_of(options);
    return most_hits(&settings);
}

bitmill_search_args read_criteria(const struct options *options, struct scoring usual) {
    static struct criteria criteria;
    struct criteria_settings settings = criteria_settings_of(options);
    require_intake(resolve_criteria(&settings, usual, &criteria, &console_feedback));
    if (!settings.radius.is_given && !settings.threshold.is_given)
        forbid_option(options, OPTION_COUNT, "needs a cutoff: --radius or --threshold");
    if (is_set(options, OPTION_EARLIER))
        forbid_option(options, OPTION_UNIQUE_PAIRS,
                      "cannot go with --earlier, which also gives each pair once");
    if (criteria.args.alpha_thousandths != criteria.args.beta_thousandths)
        forbid_option(options, OPTION_UNIQUE_PAIRS,
                      "needs a symmetric metric, and tversky is one only if --alpha equals --beta");
    return criteria.args;
}
