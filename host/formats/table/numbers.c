#include "numbers.h"

#include "number.h"

#include <string.h>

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

/* Most cells are a few digits with perhaps a mark among them. Up to 15 digits and their power of
 * ten are exact as doubles, so one division rounds correctly: Clinger's fast path. */
static bool parse_plain(struct text cell, struct number *number) {
    static const double powers_of_ten[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (length_of(cell) - 1 >= COUNT_OF(powers_of_ten))
        return false;
    bool has_minus = *cell.at == '-';
    uint64_t digits = 0;
    const char *first = cell.at + has_minus, *mark = take_digits(first, cell.end, &digits);
    if (mark == first)
        return false;
    if (mark == cell.end) {
        *number = (struct number){.is_integer = true,
                                  .is_bare = true,
                                  .is_negative = has_minus && digits > 0,
                                  .bits = has_minus ? 0 - digits : digits,
                                  .real = has_minus ? -(double)digits : (double)digits};
        return true;
    }
    if ((*mark != '.' && *mark != ',') || take_digits(mark + 1, cell.end, &digits) < cell.end)
        return false;
    double magnitude = (double)digits / powers_of_ten[cell.end - mark - 1];
    *number = (struct number){.mark = *mark, .real = has_minus ? -magnitude : magnitude};
    return true;
}

static double real_of(uint64_t bits, bool is_negative) {
    return is_negative ? (double)(int64_t)bits : (double)bits;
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

struct element_type numbers_type(const struct numbers *numbers) {
    if (numbers->type == ALL_BITS)
        return (struct element_type){'b', 1};
    if (numbers->type == REALS)
        return FLOAT_TYPE(8);
    return numbers->any_above_int64 ? UNSIGNED_TYPE(8) : SIGNED_TYPE(8);
}
