#include "cutoffs.h"

#include "face.h"
#include "number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* No score of bits has a larger one: Tversky's counts every bit in thousandths. */
#define LARGEST_DENOMINATOR (1000 * (uint64_t)BITMILL_MAX_SEARCH_BITS)

/* A number from 0 to 1: either 1, or 0.DIGITS with no zero at the end. */
struct decimal {
    bool is_one;
    const char *digits;
    size_t count;
};

/* Such a number has no thousands, so a comma can only be its decimal mark. */
static bool parse_decimal(const char *text, struct decimal *decimal) {
    const char *whole = text + strspn(text, "0");
    const char *mark = whole + (*whole == '1');
    const char *digits = mark + (*mark == '.' || *mark == ',');
    size_t count = strlen(digits);
    if ((*mark && digits == mark) || strspn(digits, DIGITS) < count || !strpbrk(text, DIGITS))
        return false;
    while (count > 0 && digits[count - 1] == '0')
        count--;
    *decimal = (struct decimal){.is_one = *whole == '1', .digits = digits, .count = count};
    return !decimal->is_one || count == 0;
}

/* The sign of score - 0.DIGITS. It multiplies the digits by the denominator, from the last on. */
static int compare(bitmill_score score, struct decimal decimal) {
    uint64_t whole = 0;
    bool has_fraction = false;
    for (size_t i = decimal.count; i-- > 0;) {
        whole += (uint64_t)(decimal.digits[i] - '0') * score.denominator;
        has_fraction |= whole % 10 != 0;
        whole /= 10;
    }
    if (score.numerator == whole)
        return has_fraction ? -1 : 0;
    return score.numerator > whole ? 1 : -1;
}

/* Moves one bound towards the other by `steps` mediants, if it stays on its side of the decimal. */
static bool approach(bitmill_score *bound, bitmill_score other, uint64_t steps, bool is_above,
                     struct decimal decimal) {
    uint64_t denominator = bound->denominator + steps * other.denominator;
    bitmill_score moved = {(uint32_t)(bound->numerator + steps * other.numerator),
                           (uint32_t)denominator};
    if (denominator > LARGEST_DENOMINATOR || (compare(moved, decimal) > 0) != is_above)
        return false;
    *bound = moved;
    return true;
}

/* A descent of the Stern-Brocot tree, in strides, ends with below <= decimal < above and no
 * possible score between the two. */
static bitmill_score equivalent_cutoff(struct decimal decimal, bool exclusive) {
    if (decimal.is_one)
        return (bitmill_score){1, 1};
    bitmill_score below = {0, 1}, above = {1, 1};
    for (bool moved = true; moved;) {
        moved = false;
        for (uint64_t steps = LARGEST_DENOMINATOR; steps > 0; steps /= 2) {
            moved |= approach(&below, above, steps, false, decimal);
            moved |= approach(&above, below, steps, true, decimal);
        }
    }
    return exclusive || compare(below, decimal) == 0 ? below : above;
}

/* A fraction from 0 to 1, such as 2/3. */
static bool parse_fraction(const char *text, bitmill_score *fraction) {
    const char *slash = text + strspn(text, DIGITS);
    if (slash == text || *slash != '/' || slash[1 + strspn(slash + 1, DIGITS)])
        return false;
    uint64_t numerator = strtoull(text, NULL, 10), denominator = strtoull(slash + 1, NULL, 10);
    *fraction = (bitmill_score){(uint32_t)numerator, (uint32_t)denominator};
    return denominator > 0 && denominator <= UINT32_MAX && numerator <= denominator;
}

bitmill_score threshold_option(const struct options *options, bitmill_metric metric) {
    const char *text = options->values[OPTION_THRESHOLD], *name = bitmill_metric_name(metric);
    struct decimal decimal;
    bitmill_score fraction;
    if (parse_decimal(text, &decimal))
        return equivalent_cutoff(decimal, is_set(options, OPTION_EXCLUSIVE));
    if (parse_fraction(text, &fraction))
        return fraction;
    quit(EXIT_USAGE,
         "--threshold is '%s'; it must be a %c%s similarity from 0 to 1, such as 0.7 or 7/10", text,
         toupper((unsigned char)*name), name + 1);
}

unsigned thousandths_option(const struct options *options, enum option_id id) {
    struct decimal decimal;
    if (!parse_decimal(options->values[id], &decimal) || decimal.count > 3)
        quit(EXIT_USAGE, "--%s is '%s'; it must be from 0 to 1, with at most three decimals",
             option_name(id), options->values[id]);
    unsigned value = decimal.is_one;
    for (size_t i = 0; i < 3; i++)
        value = 10 * value + (i < decimal.count ? (unsigned)(decimal.digits[i] - '0') : 0);
    return value;
}

/* A comma is a decimal mark, unless it could be a thousands separator, as in 1,250. */
static bool parse_float(const char *text, float *value) {
    bitmill_score fraction;
    if (parse_fraction(text, &fraction)) {
        *value = (float)((double)fraction.numerator / fraction.denominator);
        return true;
    }
    char *copy = memcpy(memory_for(strlen(text) + 1, 1), text, strlen(text) + 1);
    char *comma = strchr(copy, ',');
    if (comma && (strspn(comma + 1, DIGITS) != 3 || strtod(copy, NULL) == 0))
        *comma = '.';
    bool is_number = parse_real(copy, &(double){0});
    *value = strtof(copy, NULL);
    free(copy);
    return is_number && isfinite(*value);
}

float float_cutoff_option(const struct options *options, bitmill_metric metric) {
    enum option_id id = metric == BITMILL_L2 ? OPTION_RADIUS : OPTION_THRESHOLD;
    float value = 0;
    bool fits = parse_float(options->values[id], &value);
    const char *rule = "a dot product that fp32 can hold, such as -1250.5";
    if (metric == BITMILL_COSINE) {
        fits &= fabsf(value) <= 1;
        rule = "a cosine from -1 to 1, such as 0.9";
    } else if (metric == BITMILL_L2) {
        fits &= value >= 0;
        rule = "a squared distance of 0 or more that fp32 can hold, such as 1250.5";
    }
    if (!fits)
        quit(EXIT_USAGE, "--%s is '%s'; it must be %s", option_name(id), options->values[id], rule);
    return value;
}
