#include "numbers.h"

#include "number.h"

#include <float.h>
#include <string.h>

#define DIGITS_IN_A_WORD 19 /* so many cannot overflow 64 bits */

struct number {
    bool is_integer, is_bare, is_negative;
    char mark;     /* its point or comma, or 0 */
    uint64_t bits; /* of an integer, in two's complement */
    double real;
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *take_digits(const char *at, const char *end, uint64_t *value) {
    uint64_t sum = *value;
    for (; at < end && is_digit(*at); at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

static double real_of(uint64_t bits, bool is_negative) {
    return is_negative ? (double)(int64_t)bits : (double)bits;
}

/* Up to 15 digits, and a power of ten up to 10^22, are exact as doubles. One product or quotient of
 * them then rounds correctly: Clinger's fast path. */
static bool scale_exactly(uint64_t digits, ptrdiff_t count, ptrdiff_t exponent, double *value) {
    static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                           1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    size_t power = (size_t)(exponent < 0 ? -exponent : exponent);
    if (count > DBL_DIG || power >= COUNT_OF(powers_of_ten))
        return false;
    *value = exponent < 0 ? (double)digits / powers_of_ten[power]
                          : (double)digits * powers_of_ten[power];
    return true;
}

/* Nothing, or such as e-05. */
static bool parse_exponent(struct text text, ptrdiff_t *exponent) {
    if (text.at == text.end)
        return true;
    uint64_t magnitude = 0;
    if (length_of(text) != strlen("e-05") || (*text.at != 'e' && *text.at != 'E') ||
        (text.at[1] != '-' && text.at[1] != '+') ||
        take_digits(text.at + 2, text.end, &magnitude) < text.end)
        return false;
    *exponent += text.at[1] == '-' ? -(ptrdiff_t)magnitude : (ptrdiff_t)magnitude;
    return true;
}

/* The forms that programs write most. False for all else, which may still be a number. */
static bool parse_plain(struct text cell, struct number *number) {
    bool has_minus = cell.at < cell.end && *cell.at == '-';
    uint64_t digits = 0;
    const char *first = cell.at + has_minus, *mark = take_digits(first, cell.end, &digits);
    if (mark == first || mark - cell.at > DIGITS_IN_A_WORD)
        return false;
    if (mark == cell.end) {
        *number = (struct number){.is_integer = true,
                                  .is_bare = true,
                                  .is_negative = has_minus && digits > 0,
                                  .bits = has_minus ? 0 - digits : digits,
                                  .real = has_minus ? -(double)digits : (double)digits};
        return true;
    }
    if (*mark != '.' && *mark != ',')
        return false;
    const char *end = take_digits(mark + 1, cell.end, &digits);
    ptrdiff_t exponent = mark + 1 - end;
    double magnitude = 0;
    if (!parse_exponent((struct text){end, cell.end}, &exponent) ||
        !scale_exactly(digits, end - first - 1, exponent, &magnitude))
        return false;
    *number = (struct number){.mark = *mark, .real = has_minus ? -magnitude : magnitude};
    return true;
}

static bool parse_any(struct text cell, struct number *number) {
    if (length_of(cell) > LONGEST_NUMBER)
        return false;
    char copy[LONGEST_NUMBER + 1], *text = memcpy(copy, cell.at, length_of(cell));
    text[length_of(cell)] = '\0';
    /* Word processors and some locales write a minus as U+2212. */
    if (!strncmp(text, "\xE2\x88\x92", 3)) {
        text += 2;
        *text = '-';
    }
    *number = (struct number){0};
    char *mark = strpbrk(text, ".,");
    if (mark) {
        number->mark = *mark;
        *mark = '.';
        return parse_real(text, &number->real);
    }
    number->is_bare = !text[strspn(text, "-0123456789")];
    number->is_integer = parse_integer(text, &number->bits, &number->is_negative);
    number->real = real_of(number->bits, number->is_negative);
    return number->is_integer || parse_real(text, &number->real);
}

bool is_number(struct text cell) {
    struct number number;
    return parse_plain(cell, &number) || parse_any(cell, &number);
}

bool is_truth(struct text cell) {
    return cell_is(cell, "true") || cell_is(cell, "false");
}

static bool parse(const struct numbers *numbers, struct text cell, struct number *number) {
    if (parse_plain(cell, number) || parse_any(cell, number))
        return !number->mark || !numbers->decimal_mark || number->mark == numbers->decimal_mark;
    bool is_true = cell_is(cell, "true");
    *number = (struct number){.is_integer = true, .bits = is_true, .real = is_true};
    return numbers->takes_truths && is_truth(cell);
}

/* In place, from the end. */
static bool widen_bits(struct numbers *numbers, struct input *input) {
    if (!store_reserve(&numbers->values, numbers->count * sizeof(uint64_t), input))
        return false;
    for (size_t i = numbers->count; i-- > 0;) {
        uint64_t word = (uint8_t)numbers->values.bytes[i];
        memcpy(numbers->values.bytes + i * sizeof word, &word, sizeof word);
    }
    numbers->values.used = numbers->count * sizeof(uint64_t);
    numbers->type = ALL_INTEGERS;
    return true;
}

static void make_real(struct numbers *numbers) {
    for (size_t i = 0; i < numbers->count; i++) {
        char *value = numbers->values.bytes + i * sizeof(double);
        uint64_t bits = 0;
        memcpy(&bits, value, sizeof bits);
        memcpy(value, &(double){real_of(bits, numbers->any_negative)}, sizeof(double));
    }
    numbers->type = REALS;
}

static bool append(struct numbers *numbers, const struct number *number, struct input *input) {
    bool is_bit = number->is_integer && number->bits <= 1;
    if (numbers->type == ALL_BITS && !is_bit && !widen_bits(numbers, input))
        return false;
    if (numbers->type == ALL_INTEGERS) {
        bool is_above_int64 = !number->is_negative && number->bits > INT64_MAX;
        if (!number->is_integer || (number->is_negative && numbers->any_above_int64) ||
            (is_above_int64 && numbers->any_negative))
            make_real(numbers);
        numbers->any_negative |= number->is_negative;
        numbers->any_above_int64 |= is_above_int64;
    }
    void *value = store_extend(&numbers->values, numbers->type == ALL_BITS ? 1 : 8, input);
    if (!value)
        return false;
    if (numbers->type == ALL_BITS)
        *(uint8_t *)value = (uint8_t)number->bits;
    else if (numbers->type == ALL_INTEGERS)
        *(uint64_t *)value = number->bits;
    else
        *(double *)value = number->real;
    numbers->count++;
    return true;
}

bool numbers_add(struct numbers *numbers, struct text cell, size_t line, struct input *input) {
    struct number number;
    if (!parse(numbers, cell, &number))
        return false;
    numbers->bare_integers += number.is_bare;
    numbers->marks.any_unmarked |= !number.mark;
    if (number.mark && !observe_mark(&numbers->marks, cell, number.mark, line, input))
        return false;
    return append(numbers, &number, input);
}

/* The end of an int64 without padding, or NULL. 05 and -0 may be halves of 1,05 and -0,5. */
static const char *take_integer(const char *at, const char *end, int64_t *value) {
    bool has_minus = at < end && *at == '-';
    uint64_t magnitude = 0;
    const char *first = at + has_minus, *after = take_digits(first, end, &magnitude);
    if (after == first || after - first > DIGITS_IN_A_WORD || magnitude > INT64_MAX ||
        (*first == '0' && after - at > 1))
        return NULL;
    *value = has_minus ? -(int64_t)magnitude : (int64_t)magnitude;
    return after;
}

bool numbers_add_integers(struct numbers *numbers, const struct text *line, char separator,
                          size_t width, struct input *input) {
    struct store *values = &numbers->values;
    bool are_bits = numbers->type == ALL_BITS;
    size_t bytes = are_bits ? width : width * sizeof(uint64_t);
    if (numbers->type == REALS || numbers->any_above_int64 || width > length_of(*line) ||
        !store_reserve(values, values->used + bytes, input))
        return false;
    void *row = values->bytes + values->used;
    const char *at = line->at, *end = line->end;
    bool any_negative = false;
    for (size_t column = 0; column < width; column++) {
        int64_t value = 0;
        const char *after = take_integer(at, end, &value);
        if (!after || (are_bits && (uint64_t)value > 1))
            return false;
        if (column + 1 < width ? after == end || *after != separator : after != end)
            return false;
        if (are_bits)
            ((uint8_t *)row)[column] = (uint8_t)value;
        else
            ((int64_t *)row)[column] = value;
        any_negative |= value < 0;
        at = after + 1;
    }
    numbers->any_negative |= any_negative;
    values->used += bytes;
    numbers->count += width;
    numbers->bare_integers += width;
    numbers->marks.any_unmarked = true;
    return true;
}

struct element_type numbers_type(const struct numbers *numbers) {
    if (numbers->type == ALL_BITS)
        return (struct element_type){'b', 1};
    if (numbers->type == REALS)
        return FLOAT_TYPE(8);
    return numbers->any_above_int64 ? UNSIGNED_TYPE(8) : SIGNED_TYPE(8);
}
