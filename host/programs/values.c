/* Parses and validates the values of options and operands. */
#include "values.h"

#include "basics.h"
#include "console.h"
#include "int_types.h"
#include "number.h"
#include "os_files.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void refuse(enum option_id id, const char *text, const char *rule) {
    quit(EXIT_USAGE, "--%s is '%s'; it must be %s", option_name(id), text, rule);
}

const char *required_option(const struct options *options, enum option_id id) {
    if (!is_set(options, id))
        quit(EXIT_USAGE, "--%s is required", option_name(id));
    return options->values[id];
}

const char *sole_value(const struct options *options, enum option_id id) {
    size_t position = 0;
    const char *value = next_value(options, id, &position);
    if (next_value(options, id, &position))
        quit(EXIT_USAGE, "%s is given twice; give it once", spelling_of(options, id).text);
    return value;
}

void forbid_option(const struct options *options, enum option_id id, const char *why) {
    if (is_set(options, id))
        quit(EXIT_USAGE, "%s %s", spelling_of(options, id).text, why);
}

static bool parse_natural(const char *text, uint64_t *value) {
    bool negative = false;
    return parse_integer(text, value, &negative) && !negative;
}

uint64_t integer_option(const struct options *options, enum option_id id, uint64_t least,
                        uint64_t most, uint64_t fallback) {
    const char *text = options->values[id];
    uint64_t value = fallback;
    if (text && (!parse_natural(text, &value) || value < least || value > most))
        quit(EXIT_USAGE, "%s is '%s'; it must be a whole number from %" PRIu64 " to %" PRIu64,
             spelling_of(options, id).text, text, least, most);
    return value;
}

float real_option(const struct options *options, enum option_id id, float fallback) {
    const char *text = options->values[id];
    double value = fallback;
    if (text && (!parse_real(text, &value) || !(fabs(value) <= FLT_MAX)))
        refuse(id, text, "a number that fp32 can hold, such as 0.5");
    return (float)value;
}

int choice_option(const struct options *options, enum option_id id, const char *const *choices,
                  int fallback) {
    if (!is_set(options, id))
        return fallback;
    char rule[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (!strcasecmp(choices[i], options->values[id]))
            return i;
        size_t used = strlen(rule);
        snprintf(rule + used, sizeof rule - used, "%s%s",
                 !i               ? ""
                 : choices[i + 1] ? ", "
                                  : " or ",
                 choices[i]);
    }
    refuse(id, options->values[id], rule);
}

unsigned word_option(const struct options *options, unsigned fallback) {
    int choice = choice_option(options, OPTION_WORD, (const char *[]){"32", "64", NULL}, -1);
    return choice < 0 ? fallback : 32U << choice;
}

unsigned any_word_option(const struct options *options, unsigned fallback) {
    const char *const sizes[] = {"8", "16", "32", "64", NULL};
    int choice = choice_option(options, OPTION_WORD, sizes, -1);
    return choice < 0 ? fallback : 8U << choice;
}

unsigned value_bits_option(const struct options *options, unsigned width) {
    unsigned bits = any_word_option(options, word_bits_for(width));
    if (bits < width)
        quit(EXIT_USAGE, "--word is %u; it must be at least the width, %u", bits, width);
    return bits;
}

bitmill_bit_op op_option(const struct options *options) {
    const char *names[BITMILL_OP_ANDNOT + 1] = {NULL};
    for (bitmill_bit_op op = BITMILL_OP_AND; op <= BITMILL_OP_ANDNOT; op++)
        names[op - 1] = bitmill_bit_op_name(op);
    return (bitmill_bit_op)(choice_option(options, OPTION_OP, names, -1) + 1);
}

bitmill_int_type int_type_named(enum option_id id, const char *text) {
    for (size_t i = 0; i < INT_TYPE_COUNT; i++)
        if (!strcasecmp(text, bitmill_int_type_name(int_type_at(i))))
            return int_type_at(i);
    refuse(id, text, "u1 to u8 (unsigned), s2 to s8 (signed), or pm1 (-1 and +1)");
}

bitmill_math math_option(const struct options *options) {
    return (bitmill_math)choice_option(options, OPTION_MATH, (const char *[]){"fma", "split", NULL},
                                       BITMILL_MATH_FMA);
}

bool high_bit_option(const struct options *options, bool fallback) {
    return choice_option(options, OPTION_BIT_ORDER, (const char *[]){"little", "big", NULL},
                         fallback);
}

size_t size_option(const struct options *options, enum option_id id, size_t fallback) {
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10}, {"kB", 1e3},
                 {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
                 {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12}};
    const char *text = options->values[id];
    if (!text)
        return fallback;
    char *unit = NULL;
    double number = strtod(text, &unit);
    if (unit == text || isnan(number))
        refuse(id, text, "a size, such as 4096, 256MiB or 1.5GB");
    size_t known = 0;
    while (known < COUNT_OF(units) && strcasecmp(unit + strspn(unit, " "), units[known].name) != 0)
        known++;
    if (known == COUNT_OF(units))
        refuse(id, text,
               "in bytes, or have one of the units KiB, MiB, GiB, TiB, kB, MB, GB and TB");
    double bytes = number * units[known].bytes;
    if (bytes < 4)
        refuse(id, text, "at least 4 bytes");
    if (bytes >= 0x1p62)
        refuse(id, text, "less than 2^62 bytes");
    return (size_t)bytes;
}

double percent_option(const struct options *options, enum option_id id, double fallback) {
    const char *text = options->values[id];
    if (!text)
        return fallback;
    char *end = NULL;
    double percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 1000))
        refuse(id, text, "a percentage, such as 5%");
    if (!*end && percent > 0 && percent < 1)
        refuse(id, text, "written with a % sign, since it could also be a fraction");
    return percent / 100;
}

struct number_list parse_list(enum option_id id, const char *text, const char *separators,
                              size_t least, const char *rule) {
    struct number_list list = {0};
    for (const char *at = text;; at++) {
        at += strspn(at, " ");
        char *end = NULL;
        size_t value = isdigit((unsigned char)*at) ? strtoull(at, &end, 10) : 0;
        if (!end || value < least || value > PTRDIFF_MAX || list.count == COUNT_OF(list.values))
            refuse(id, text, rule);
        list.values[list.count++] = value;
        at = end + strspn(end, " ");
        if (!*at)
            return list;
        if (!strchr(separators, *at))
            refuse(id, text, rule);
    }
}

bool is_typed_value(const char *text) {
    if (parse_integer(text, &(uint64_t){0}, &(bool){false}))
        return true;
    const char *last_dot = strrchr(text, '.');
    bool has_extension = last_dot && isalpha((unsigned char)last_dot[1]);
    return isdigit((unsigned char)text[*text == '-' || *text == '+']) && !has_extension &&
           !strchr(text, '/') && !os_exists(text);
}

uint64_t typed_word(const char *what, const char *text, unsigned bits) {
    uint64_t word = 0, mask = UINT64_MAX >> (64 - bits);
    bool negative = false;
    if (!parse_integer(text, &word, &negative) || (negative ? ~word > mask >> 1 : word > mask))
        quit(EXIT_USAGE,
             "%s is '%s'; it must be a whole number that fits in %u bits, such as 255, 0xFF or "
             "0b101",
             what, text, bits);
    return word & mask;
}

bool has_typed_operands(const struct options *options) {
    size_t typed = 0;
    while (typed < options->operand_count && is_typed_value(options->operands[typed]))
        typed++;
    if (typed < options->operand_count && options->operand_count > 1)
        quit(EXIT_USAGE, "'%s' is not a number; give any number of values, or one file",
             options->operands[typed]);
    if (options->operand_count == 0 && os_is_terminal(OS_STANDARD_INPUT))
        quit(EXIT_USAGE, "give values or a file, or pipe data in");
    return typed > 0;
}
