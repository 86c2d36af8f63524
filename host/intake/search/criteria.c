/* Parses and checks a search's metric, cutoff and weights. Cutoffs for bits stay exact. */
#include "criteria.h"

#include "number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define DEFAULT_K 10

/* The largest denominator of any score of bits. Tversky counts every bit in thousandths. */
#define LARGEST_DENOMINATOR (1000 * (uint64_t)BITMILL_MAX_SEARCH_BITS)

/* Reading numbers exactly */

/* A number from 0 to 1. From text it is either 1, or 0.DIGITS with no zero at the end. */
struct proportion {
    bool is_one;
    const char *digits; /* NULL for a float */
    size_t count;
    double value; /* of a float */
};

/* Arithmetic leaves a float slightly off: 1 - 0.7 is 0.30000000000000004. A float within a few ulp
 * of a short decimal is therefore taken as that decimal. A decimal is short if it has at most half
 * of the type's digits. A tiny float is never taken as 0, because the user chose it to exclude
 * 0. */
static double intended_value(const struct given_number *number) {
    double scale = 1;
    while (scale < 1e7 && 100 * scale * scale * number->epsilon < 1)
        scale *= 10;
    double decimal = round(number->value * scale) / scale;
    bool is_near = fabs(decimal - number->value) <= 2 * number->epsilon;
    return is_near && decimal != 0 ? decimal : number->value;
}

/* A number from 0 to 1 has no thousands, so a comma can only be its decimal mark. */
static bool read_proportion(const struct given_number *number, struct proportion *proportion) {
    const char *text = number->text;
    if (!text) {
        double value = intended_value(number);
        *proportion = (struct proportion){.is_one = value == 1, .value = value};
        return value >= 0 && value <= 1;
    }
    const char *whole = text + strspn(text, "0");
    const char *mark = whole + (*whole == '1');
    const char *digits = mark + (*mark == '.' || *mark == ',');
    size_t count = strlen(digits);
    if ((*mark && digits == mark) || strspn(digits, DIGITS) < count || !strpbrk(text, DIGITS))
        return false;
    while (count > 0 && digits[count - 1] == '0')
        count--;
    *proportion = (struct proportion){.is_one = *whole == '1', .digits = digits, .count = count};
    return !proportion->is_one || count == 0;
}

/* The sign of score - cutoff. A float is compared with the score as a float, so that 5.0 / 6 equals
 * five sixths. Digits are multiplied by the denominator, from the last on. */
static int compare(bitmill_score score, struct proportion cutoff) {
    if (!cutoff.digits) {
        double value = (double)score.numerator / score.denominator;
        return (value > cutoff.value) - (value < cutoff.value);
    }
    uint64_t whole = 0;
    bool has_fraction = false;
    for (size_t i = cutoff.count; i-- > 0;) {
        whole += (uint64_t)(cutoff.digits[i] - '0') * score.denominator;
        has_fraction |= whole % 10 != 0;
        whole /= 10;
    }
    if (score.numerator == whole)
        return has_fraction ? -1 : 0;
    return score.numerator > whole ? 1 : -1;
}

/* Moves one bound towards the other by `steps` mediants, if it stays on its side of the cutoff. */
static bool approach(bitmill_score *bound, bitmill_score other, uint64_t steps, bool is_above,
                     struct proportion cutoff) {
    uint64_t denominator = bound->denominator + steps * other.denominator;
    bitmill_score moved = {(uint32_t)(bound->numerator + steps * other.numerator),
                           (uint32_t)denominator};
    if (denominator > LARGEST_DENOMINATOR || (compare(moved, cutoff) > 0) != is_above)
        return false;
    *bound = moved;
    return true;
}

/* A fraction that gives the same hits as the cutoff. A descent of the Stern-Brocot tree, in
 * strides, ends with below <= cutoff < above and no possible score between the two. */
static bitmill_score equivalent_cutoff(struct proportion cutoff, bool exclusive) {
    if (cutoff.is_one)
        return (bitmill_score){1, 1};
    bitmill_score below = {0, 1}, above = {1, 1};
    for (bool moved = true; moved;) {
        moved = false;
        for (uint64_t steps = LARGEST_DENOMINATOR; steps > 0; steps /= 2) {
            moved |= approach(&below, above, steps, false, cutoff);
            moved |= approach(&above, below, steps, true, cutoff);
        }
    }
    return exclusive || compare(below, cutoff) == 0 ? below : above;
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

/* A comma is a decimal mark, unless it could be a thousands separator, as in 1,250. */
static bool read_float(const struct given_number *number, float *value) {
    bitmill_score fraction;
    char text[512];
    if (!number->text) {
        *value = (float)number->value;
    } else if (parse_fraction(number->text, &fraction)) {
        *value = (float)((double)fraction.numerator / fraction.denominator);
    } else {
        size_t length = (size_t)snprintf(text, sizeof text, "%s", number->text);
        char *comma = strchr(text, ',');
        if (comma && (strspn(comma + 1, DIGITS) != 3 || strtod(text, NULL) == 0))
            *comma = '.';
        double real = 0;
        if (length >= sizeof text || !parse_real(text, &real))
            return false;
        *value = (float)real;
    }
    return isfinite(*value);
}

static struct phrase number_phrase(const struct given_number *number) {
    struct phrase phrase;
    if (number->text)
        snprintf(phrase.text, sizeof phrase.text, "%s", number->text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.15g", number->value);
    return phrase;
}

static bool refuse_number(const char *option, const struct given_number *number, const char *rule,
                          struct feedback *feedback) {
    return REFUSE(feedback, "%s is '%s'; it must be %s", OPTION(option), number_phrase(number).text,
                  rule);
}

/* Cutoffs and weights */

static bool read_similarity(const struct given_number *threshold, bitmill_search_args *args,
                            struct feedback *feedback) {
    struct proportion proportion;
    if (read_proportion(threshold, &proportion)) {
        args->cutoff = equivalent_cutoff(proportion, args->exclusive);
        return true;
    }
    if (threshold->text && parse_fraction(threshold->text, &args->cutoff))
        return true;
    const char *name = bitmill_metric_name(args->metric);
    char rule[96];
    snprintf(rule, sizeof rule, "a %c%s similarity from 0 to 1, such as 0.7 or 7/10",
             toupper((unsigned char)*name), name + 1);
    return refuse_number("threshold", threshold, rule, feedback);
}

static bool read_hamming_radius(const struct given_number *radius, bitmill_search_args *args,
                                struct feedback *feedback) {
    uint64_t whole = 0;
    bool is_negative = false;
    double value = radius->value;
    if (radius->text)
        value =
            parse_integer(radius->text, &whole, &is_negative) && !is_negative ? (double)whole : -1;
    if (!(value >= 0 && value <= UINT32_MAX && value == trunc(value)))
        return refuse_number("radius", radius, "a whole number from 0 to 4294967295", feedback);
    args->cutoff = (bitmill_score){(uint32_t)value, 1};
    return true;
}

static bool read_float_cutoff(const struct given_number *cutoff, struct criteria *criteria,
                              struct feedback *feedback) {
    bitmill_metric metric = criteria->args.metric;
    bool fits = read_float(cutoff, &criteria->float_cutoff);
    const char *rule = "a dot product that fp32 can hold, such as -1250.5";
    if (metric == BITMILL_COSINE) {
        fits &= fabsf(criteria->float_cutoff) <= 1;
        rule = "a cosine from -1 to 1, such as 0.9";
    } else if (metric == BITMILL_L2) {
        fits &= criteria->float_cutoff >= 0;
        rule = "a squared distance of 0 or more that fp32 can hold, such as 1250.5";
    }
    criteria->args.float_cutoff = &criteria->float_cutoff;
    return fits ||
           refuse_number(metric == BITMILL_L2 ? "radius" : "threshold", cutoff, rule, feedback);
}

static bool read_cutoff(const struct criteria_settings *settings, struct criteria *criteria,
                        struct feedback *feedback) {
    const struct given_number *radius = &settings->radius, *threshold = &settings->threshold;
    bitmill_metric metric = criteria->args.metric;
    bool is_vectors = compares_vectors(metric);
    if (!radius->is_given && !threshold->is_given)
        return !settings->is_exclusive ||
               REFUSE(feedback, "%s needs a cutoff: %s or %s", OPTION("exclusive"),
                      OPTION("radius"), OPTION("threshold"));
    if (radius->is_given && threshold->is_given)
        return REFUSE(feedback, "%s is for distances and %s for similarities; give one",
                      OPTION("radius"), OPTION("threshold"));
    if (radius->is_given && !is_distance(metric))
        return REFUSE(feedback, "%s is %s distance; the metric %s takes %s",
                      OPTION_WITH("radius", number_phrase(radius).text),
                      is_vectors ? "an l2" : "a Hamming", bitmill_metric_name(metric),
                      OPTION("threshold"));
    if (threshold->is_given && is_distance(metric))
        return REFUSE(feedback, "%s is a %s similarity; the metric %s takes %s",
                      OPTION_WITH("threshold", number_phrase(threshold).text),
                      is_vectors ? "cosine or dot" : "Tanimoto", bitmill_metric_name(metric),
                      OPTION("radius"));
    if (is_vectors)
        return read_float_cutoff(radius->is_given ? radius : threshold, criteria, feedback);
    return radius->is_given ? read_hamming_radius(radius, &criteria->args, feedback)
                            : read_similarity(threshold, &criteria->args, feedback);
}

static bool read_weight(const char *option, const struct given_number *weight,
                        unsigned *thousandths, struct feedback *feedback) {
    struct proportion proportion;
    if (read_proportion(weight, &proportion)) {
        bitmill_score fraction = equivalent_cutoff(proportion, false);
        *thousandths = 1000 / fraction.denominator * fraction.numerator;
        if (proportion.is_one || compare((bitmill_score){*thousandths, 1000}, proportion) == 0)
            return true;
    }
    return refuse_number(option, weight, "from 0 to 1, with at most three decimals", feedback);
}

static bool read_weights(const struct criteria_settings *settings, bitmill_search_args *args,
                         struct feedback *feedback) {
    bool has_alpha = settings->alpha.is_given, has_beta = settings->beta.is_given;
    if (args->metric != BITMILL_TVERSKY)
        return (!has_alpha && !has_beta) ||
               REFUSE(feedback, "%s is for %s", OPTION(has_alpha ? "alpha" : "beta"),
                      OPTION_WITH("metric", "tversky"));
    if (!has_alpha || !has_beta)
        return REFUSE(feedback,
                      "the metric tversky needs %s and %s: the weights of the bits that only the "
                      "query has, and that only the row has",
                      OPTION("alpha"), OPTION("beta"));
    return read_weight("alpha", &settings->alpha, &args->alpha_thousandths, feedback) &&
           read_weight("beta", &settings->beta, &args->beta_thousandths, feedback);
}

/* An index of bits supports every metric of bits, so the kind of cutoff can choose the metric. */
static bitmill_metric chosen_metric(const struct criteria_settings *settings,
                                    bitmill_metric usual) {
    if (settings->has_metric)
        return settings->metric;
    if (compares_vectors(usual))
        return usual;
    if (settings->radius.is_given)
        return BITMILL_HAMMING;
    return settings->threshold.is_given && is_distance(usual) ? BITMILL_TANIMOTO : usual;
}

size_t most_hits(const struct criteria_settings *settings) {
    bool has_cutoff = settings->radius.is_given || settings->threshold.is_given;
    return settings->k || has_cutoff ? settings->k : DEFAULT_K;
}

bool resolve_criteria(const struct criteria_settings *settings, struct scoring usual,
                      struct criteria *criteria, struct feedback *feedback) {
    bitmill_search_args *args = &criteria->args;
    *args = (bitmill_search_args){.struct_size = sizeof *args,
                                  .metric = chosen_metric(settings, usual.metric),
                                  .k = most_hits(settings),
                                  .candidates = settings->candidates,
                                  .exclusive = settings->is_exclusive};
    if (args->candidates && args->candidates < args->k)
        return REFUSE(feedback, "%s is %zu; it must be at least %s, which is %zu",
                      OPTION("candidates"), args->candidates, OPTION("k"), args->k);
    if (usual.holds_signs && settings->threshold.is_given && !settings->has_metric &&
        is_distance(usual.metric))
        return REFUSE(
            feedback,
            "the rows keep only the signs of their floats, so %s cannot be a cosine; for a "
            "Tanimoto similarity of the signs pass %s, and for cosines leave out %s",
            OPTION("threshold"), OPTION_WITH("metric", "tanimoto"),
            OPTION_WITH("encoding", "sign"));
    return read_cutoff(settings, criteria, feedback) && read_weights(settings, args, feedback);
}
