/* Parses a table's numbers, with a fast path for plain decimals, and infers the decimal mark. */
#include "numbers.h"

#include "basics.h"
#include "number.h"
#include "option_names.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define MOST_UINT64_DIGITS 19 /* this many digits cannot overflow 64 bits */

__extension__ typedef unsigned __int128 uint128;

static inline const char *take_digits(const char *at, uint64_t *value) {
    uint64_t sum = *value;
    for (; *at >= '0' && *at <= '9'; at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

static double real_of(uint64_t bits, bool is_negative) {
    return is_negative ? (double)(int64_t)bits : (double)bits;
}

/* digits / 10^power, correctly rounded, for a power up to 27. The quotient by 5^power has at least
 * 55 bits, and its lowest records whether there is a remainder, so it is rounded only once. */
static double divide_exactly(uint64_t digits, int power) {
    uint64_t five = 1;
    for (uint64_t square = 5, left = (uint64_t)power; left > 0; left /= 2, square *= square)
        five *= left % 2 ? square : 1;
    int shift = __builtin_clzll(digits) - __builtin_clzll(five) + 62;
    uint128 scaled = (uint128)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / five);
    return ldexp((double)(quotient | ((uint128)quotient * five != scaled)), -shift - power);
}

/* Digits below 2^53 and powers of ten up to 10^22 are exact as doubles, so that one product or
 * quotient of them rounds correctly: Clinger's fast path. */
static inline bool scale(uint64_t digits, ptrdiff_t exponent, double *value) {
    static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                           1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    size_t power = (size_t)(exponent < 0 ? -exponent : exponent);
    if (digits >> DBL_MANT_DIG == 0 && power < COUNT_OF(powers_of_ten))
        *value = exponent < 0 ? (double)(int64_t)digits / powers_of_ten[power]
                              : (double)(int64_t)digits * powers_of_ten[power];
    else if (digits > 0 && exponent <= 0 && power <= 27)
        *value = divide_exactly(digits, (int)power);
    else
        return false;
    return true;
}

/* Parses the most common forms of number, and returns the end of the number. Returns NULL for any
 * other text, which may still be a number. */
static inline __attribute__((always_inline)) const char *scan_plain(const char *at, char mark,
                                                                    struct number *number) {
    bool has_minus = *at == '-';
    uint64_t digits = 0, power = 0;
    const char *first = at + has_minus, *end = take_digits(first, &digits);
    if (end == first || end - at > MOST_UINT64_DIGITS)
        return NULL;
    if (*end != mark) {
        *number = (struct number){.is_integer = true,
                                  .is_bare = true,
                                  .is_negative = has_minus && digits > 0,
                                  .bits = has_minus ? 0 - digits : digits,
                                  .real = has_minus ? -(double)digits : (double)digits};
        return end;
    }
    const char *fraction = end + 1;
    if (digits == 0) /* leading zeros cannot overflow */
        for (first = fraction - 1; first[1] == '0';)
            first++;
    end = take_digits(fraction, &digits);
    ptrdiff_t exponent = fraction - end;
    if (end - first - 1 > MOST_UINT64_DIGITS || (end == fraction && mark == ','))
        return NULL;
    if ((*end == 'e' || *end == 'E') && (end[1] == '-' || end[1] == '+') &&
        take_digits(end + 2, &power) == end + strlen("e-05")) {
        exponent += end[1] == '-' ? -(ptrdiff_t)power : (ptrdiff_t)power;
        end += strlen("e-05");
    }
    double magnitude = 0;
    if (!scale(digits, exponent, &magnitude))
        return NULL;
    *number = (struct number){.mark = mark, .real = copysign(magnitude, 0.5 - has_minus)};
    return end;
}

bool parse_number(struct text cell, struct number *number) {
    if (cell.at == cell.end || length_of(cell) > LONGEST_NUMBER || cell.end[-1] == ',')
        return false;
    if (scan_plain(cell.at, '.', number) == cell.end)
        return true;
    char copy[LONGEST_NUMBER + 1], *text = memcpy(copy, cell.at, length_of(cell));
    text[length_of(cell)] = '\0';
    for (size_t length = length_of(cell); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    text += strspn(text, " ");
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

bool next_element(struct text *elements, struct text *element) {
    const char *at = elements->at + strspn(elements->at, " \t\r\n");
    if (at >= elements->end)
        return false;
    size_t length = smaller(strcspn(at, ", \t\r\n]}"), (size_t)(elements->end - at));
    *element = (struct text){at, at + length};
    at += length + strspn(at + length, " \t\r\n");
    elements->at = at + (*at == ',' || length == 0);
    return true;
}

/* Widens the stored bits to 64-bit integers in place, working backwards. */
static bool widen_bits(struct numbers *numbers) {
    if (!store_reserve(&numbers->values, numbers->count * sizeof(uint64_t), numbers->lines->input))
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

/* Widens the type as far as this number needs. */
static bool make_room_for(struct numbers *numbers, const struct number *number) {
    bool is_bit = number->is_integer && number->bits <= 1;
    if (numbers->type == ALL_BITS && !is_bit && !widen_bits(numbers))
        return false;
    bool is_above_int64 = !number->is_negative && number->bits > INT64_MAX;
    if (numbers->type == ALL_INTEGERS &&
        (!number->is_integer || (number->is_negative && numbers->any_above_int64) ||
         (is_above_int64 && numbers->any_negative)))
        make_real(numbers);
    numbers->any_negative |= number->is_negative;
    numbers->any_above_int64 |= is_above_int64;
    return true;
}

static inline void put(enum number_type type, void *values, size_t index,
                       const struct number *number) {
    if (type == REALS)
        ((double *)values)[index] = number->real;
    else if (type == ALL_INTEGERS)
        ((uint64_t *)values)[index] = number->bits;
    else
        ((uint8_t *)values)[index] = (uint8_t)number->bits;
}

/* "1,234" and "1.234" could both be integers with a thousands separator. */
static bool could_group_thousands(struct text cell, char mark) {
    cell.at += *cell.at == '-' || *cell.at == '+';
    const char *after = take_digits(cell.at, &(uint64_t){0});
    return *cell.at != '0' && after > cell.at && after - cell.at <= 3 && *after == mark &&
           cell.end == after + 4 && take_digits(after + 1, &(uint64_t){0}) == cell.end;
}

static bool observe_mark(struct numbers *numbers, struct text cell, char mark) {
    const struct marked_cell *point = &numbers->point, *comma = &numbers->comma;
    struct marked_cell *seen = mark == '.' ? &numbers->point : &numbers->comma;
    bool is_certain = !seen->is_certain && !could_group_thousands(cell, mark);
    if (!seen->line || is_certain)
        *seen = (struct marked_cell){numbers->lines->number, excerpt_of_text(cell), is_certain};
    return !point->line || !comma->line ||
           input_fail(numbers->lines->input,
                      "line %zu has '%s' and line %zu has '%s'; use one decimal mark, and no "
                      "thousands separators",
                      point->line, point->text.text, comma->line, comma->text.text);
}

bool numbers_add(struct numbers *numbers, struct text cell) {
    struct number number;
    if (!parse_number(cell, &number)) {
        bool is_true = length_of(cell) == 4 && !strncasecmp(cell.at, "true", 4);
        bool is_false = length_of(cell) == 5 && !strncasecmp(cell.at, "false", 5);
        if (!numbers->accepts_booleans || !(is_true || is_false))
            return false;
        number = (struct number){.is_integer = true, .bits = is_true, .real = is_true};
    }
    numbers->any_unmarked |= !number.mark;
    if (number.mark && ((numbers->decimal_mark && number.mark != numbers->decimal_mark) ||
                        !observe_mark(numbers, cell, number.mark)))
        return false;
    if (!make_room_for(numbers, &number) ||
        !store_extend(&numbers->values, numbers->type == ALL_BITS ? 1 : 8, numbers->lines->input))
        return false;
    put(numbers->type, numbers->values.bytes, numbers->count++, &number);
    return true;
}

/* Whether a number neither widens the type nor tells anything new about the decimal mark. */
static inline bool changes_nothing(const struct number *number, struct text cell,
                                   enum number_type type, const struct marked_cell *seen) {
    if (number->mark)
        return type == REALS &&
               (seen->is_certain || (seen->line && could_group_thousands(cell, number->mark)));
    return type == ALL_BITS ? number->bits <= 1 : number->is_negative || number->bits <= INT64_MAX;
}

size_t numbers_add_plain(struct numbers *numbers, struct text *rest, char separator, size_t most) {
    const enum number_type type = numbers->type;
    const size_t size = type == ALL_BITS ? 1 : 8;
    const char *at = rest->at, *const end = rest->end;
    const char mark = numbers->comma.line && separator != ',' ? ',' : '.';
    const struct marked_cell *seen = mark == '.' ? &numbers->point : &numbers->comma;

    most = at ? smaller(most, length_of(*rest)) : 0;
    if (most == 0 || numbers->any_above_int64 ||
        !store_reserve(&numbers->values, numbers->values.used + most * size, numbers->lines->input))
        return 0;
    void *values = numbers->values.bytes + numbers->values.used;
    bool any_negative = false, any_unmarked = false;
    size_t count = 0;
    for (struct number number; at && count < most; count++) {
        while (*at == ' ')
            at++;
        const char *after = scan_plain(at, mark, &number);
        if (!after || after > end || (after < end && *after != separator))
            break;
        if (!changes_nothing(&number, (struct text){at, after}, type, seen) ||
            (separator == ' ' && after[after < end] == '#'))
            break;
        put(type, values, count, &number);
        any_negative |= number.is_negative;
        any_unmarked |= !number.mark;
        at = after < end ? after + 1 : NULL;
    }
    numbers->any_negative |= any_negative;
    numbers->any_unmarked |= any_unmarked;
    numbers->values.used += count * size;
    numbers->count += count;
    rest->at = at;
    return count;
}

bool numbers_finish(struct numbers *numbers, char separator, size_t rows, struct array *array) {
    struct input *input = numbers->lines->input;
    *array = (struct array){.name = input->name,
                            .type = numbers->type == ALL_BITS  ? (struct element_type){'b', 1}
                                    : numbers->type == REALS   ? FLOAT_TYPE(8)
                                    : numbers->any_above_int64 ? UNSIGNED_TYPE(8)
                                                               : SIGNED_TYPE(8),
                            .shape = {2, {rows, numbers->count / larger(rows, 1)}},
                            .count = numbers->count,
                            .data = numbers->values.bytes,
                            .from_text = true};
    /* A decimal comma is assumed with semicolons, and a point with other separators. The other mark
     * needs an unambiguous cell. So does a point between tabs if some cells have no mark, since a
     * spreadsheet may write 8 and 8.000 (eight thousand) side by side. */
    bool is_comma = numbers->comma.line > 0;
    const struct marked_cell *seen = is_comma ? &numbers->comma : &numbers->point;
    bool is_usual = is_comma ? separator == ';'
                             : separator != ';' && (separator != '\t' || !numbers->any_unmarked);
    if (seen->line && !seen->is_certain && !is_usual && !numbers->decimal_mark)
        input_fail(input,
                   "line %zu: '%s' could be a fraction or thousands; pass %s, or remove the "
                   "thousands separators",
                   seen->line, seen->text.text,
                   OPTION_WITH("decimal", is_comma ? "comma" : "point"));
    return input_ok(input);
}
