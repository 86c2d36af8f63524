#include "criteria.h"

#include "console.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static const char *const metric_names[] = {"hamming", "tanimoto", NULL};

const char *metric_name(bitmill_metric metric) {
    return metric_names[metric];
}

/* 0.DIGITS times `factor`, rounded up: long multiplication, from the last digit. */
static uint32_t scale_decimals(const char *digits, size_t count, uint32_t factor) {
    uint32_t carry = 0;
    bool inexact = false;
    while (count-- > 0) {
        carry += (uint32_t)(digits[count] - '0') * factor;
        inexact |= carry % 10 != 0;
        carry /= 10;
    }
    return carry + inexact;
}

/* The lowest possible score that is at least 0.DIGITS. As a cutoff it admits the same hits, however
 * many digits there are. */
static bitmill_score lowest_score_from(const char *digits, size_t count) {
    bitmill_score lowest = {1, 1};
    for (uint32_t denominator = 1; denominator <= BITMILL_MAX_SEARCH_BITS; denominator++) {
        uint32_t numerator = scale_decimals(digits, count, denominator);
        if ((uint64_t)numerator * lowest.denominator < (uint64_t)lowest.numerator * denominator)
            lowest = (bitmill_score){numerator, denominator};
    }
    return lowest;
}

/* A number from 0 to 1 has no thousands, so a comma can only be its decimal mark. */
static bitmill_score parse_threshold(const char *text) {
    size_t whole_digits = strspn(text, DIGITS);
    char mark = text[whole_digits];
    const char *rest = text + whole_digits + (mark != '\0');
    size_t rest_digits = strspn(rest, DIGITS);
    uint64_t whole = whole_digits ? strtoull(text, NULL, 10) : 0;
    if (!rest[rest_digits] && whole_digits + rest_digits > 0) {
        uint64_t below = strtoull(rest, NULL, 10);
        bool decimal = !mark || mark == '.' || mark == ',';
        if (mark == '/' && whole_digits && below > 0 && below <= UINT32_MAX && whole <= below)
            return (bitmill_score){(uint32_t)whole, (uint32_t)below};
        if (decimal && whole == 0)
            return lowest_score_from(rest, rest_digits);
        if (decimal && whole == 1 && below == 0)
            return (bitmill_score){1, 1};
    }
    quit(EXIT_USAGE,
         "--threshold is '%s'; it must be a Tanimoto similarity from 0 to 1, such as 0.7 or 7/10",
         text);
}

bitmill_search_args read_criteria(const struct options *options, bitmill_metric usual) {
    const char *radius = options->values[OPTION_RADIUS];
    const char *threshold = options->values[OPTION_THRESHOLD];
    if (radius && threshold)
        quit(EXIT_USAGE, "--radius %s is for Hamming and --threshold %s for Tanimoto; give one",
             radius, threshold);
    bitmill_metric implied = radius ? BITMILL_HAMMING : threshold ? BITMILL_TANIMOTO : usual;
    bitmill_search_args args = {
        sizeof args,
        .metric = (bitmill_metric)choice_option(options, OPTION_METRIC, metric_names, (int)implied),
        .k = integer_option(options, OPTION_K, 1, INT64_MAX, radius || threshold ? 0 : 10)};
    if (radius && args.metric != implied)
        quit(EXIT_USAGE, "--radius %s is a Hamming distance; --metric tanimoto takes --threshold",
             radius);
    if (threshold && args.metric != implied)
        quit(EXIT_USAGE, "--threshold %s is a Tanimoto similarity; --metric hamming takes --radius",
             threshold);
    if (radius)
        args.cutoff =
            (bitmill_score){(uint32_t)integer_option(options, OPTION_RADIUS, 0, UINT32_MAX, 0), 1};
    else if (threshold)
        args.cutoff = parse_threshold(threshold);
    else
        forbid_option(options, OPTION_COUNT, "needs a cutoff: --radius or --threshold");
    return args;
}
