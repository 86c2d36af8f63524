/* Parses hashes in hex, decimal or binary digits into rows of bytes. */
#include "hashes.h"

#include "option_names.h"

#include <stdlib.h>
#include <string.h>

const char *const radix_names[] = {"hex", "decimal", "binary", NULL};

static const unsigned bases[] = {[HEX] = 16, [DECIMAL] = 10, [BINARY] = 2};

/* A digit's value plus one, so that 0 marks a character that is not a digit. */
const uint8_t digit_values[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['A'] = 11, 12, 13, 14, 15, 16,              //
    ['a'] = 11, 12, 13, 14, 15, 16,
};

static unsigned highest_digit(struct text text) {
    unsigned highest = 0;
    for (const char *at = text.at; at < text.end; at++)
        highest = digit_value(*at) > highest ? digit_value(*at) : highest;
    return highest;
}

static bool take_prefix(struct text *text, enum radix radix) {
    size_t length = radix == DECIMAL ? 1 : 2;
    if (length_of(*text) <= length)
        return false;
    bool has_it = radix == DECIMAL ? text->at[0] == '-'
                                   : text->at[0] == '0' &&
                                         (text->at[1] | ('a' - 'A')) == (radix == HEX ? 'x' : 'b');
    text->at += has_it ? length : 0;
    return has_it;
}

enum radix radix_of_digits(struct text digits) {
    unsigned highest = highest_digit(digits);
    if (digits.at == digits.end || highest > 15)
        return UNKNOWN_RADIX;
    return highest > 9 ? HEX : highest > 1 ? DECIMAL : BINARY;
}

enum radix radix_shown_by(struct text text) {
    for (enum radix radix = HEX; radix < UNKNOWN_RADIX; radix++) {
        struct text digits = text;
        if (take_prefix(&digits, radix) && highest_digit(digits) < bases[radix])
            return radix;
    }
    return radix_of_digits(text);
}

/* A number as it is parsed: 32 bits to a limb, the lowest first. */
struct number {
    size_t bits; /* above LONGEST_HASH if it is too long */
    uint32_t limbs[LONGEST_HASH / 32 + 2];
};

static void parse_fields(struct text digits, unsigned bits_in_digit, struct number *number) {
    number->bits = bits_in_digit * length_of(digits);
    if (number->bits > LONGEST_HASH)
        return;
    for (size_t i = 0; i < divide_up(number->bits, 32); i++) {
        size_t count = smaller(32 / bits_in_digit, length_of(digits));
        uint32_t value = 0;
        for (const char *at = digits.end - count; at < digits.end; at++)
            value = value << bits_in_digit | digit_value(*at);
        number->limbs[i] = value;
        digits.end -= count;
    }
}

/* Nine digits at a time: number = number * 10^9 + digits. */
static void parse_decimal(struct text digits, struct number *number) {
    size_t used = 0;
    while (digits.at < digits.end && 32 * used <= LONGEST_HASH) {
        uint64_t carry = 0, scale = 1;
        for (; digits.at < digits.end && scale < 1000000000; scale *= 10)
            carry = 10 * carry + digit_value(*digits.at++);
        for (size_t i = 0; i < used; i++) {
            carry += number->limbs[i] * scale;
            number->limbs[i] = (uint32_t)carry;
            carry >>= 32;
        }
        if (carry)
            number->limbs[used++] = (uint32_t)carry;
    }
    while (used == 0 || used % 2)
        number->limbs[used++] = 0;
    number->bits = 32 * used;
}

/* Returns false if the result does not fit in a signed 64-bit word. */
static bool negate(struct number *number) {
    uint64_t magnitude = (uint64_t)number->limbs[1] << 32 | number->limbs[0];
    number->limbs[0] = (uint32_t)(0 - magnitude);
    number->limbs[1] = (uint32_t)((0 - magnitude) >> 32);
    return number->bits == 64 && magnitude <= (uint64_t)1 << 63;
}

static bool refuse(struct input *input, size_t line, struct text text, const char *fault) {
    char place[32] = "";
    if (line)
        snprintf(place, sizeof place, "line %zu: ", line);
    return input_fail(input, "%s'%s' %s", place, excerpt_of_text(text).text, fault);
}

/* Until hashes_finish, rows can differ in length, so each is followed by its size. */
static bool append(struct hashes *hashes, const struct number *number, struct input *input) {
    uint16_t bytes = (uint16_t)divide_up(number->bits, 8);
    uint8_t *row = store_extend(&hashes->rows, bytes + sizeof bytes, input);
    if (!row)
        return false;
    for (size_t i = 0; i < bytes; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `bits` were parsed */
        row[bytes - 1 - i] = (uint8_t)(number->limbs[i / 4] >> 8 * (i % 4));
    }
    memcpy(row + bytes, &bytes, sizeof bytes);
    hashes->fewest_bits = hashes->count ? smaller(hashes->fewest_bits, number->bits) : number->bits;
    hashes->bits = larger(hashes->bits, number->bits);
    hashes->count++;
    return true;
}

bool hashes_add(struct hashes *hashes, struct text text, struct input *input, size_t line) {
    enum radix radix = hashes->radix;
    struct text digits = text;
    bool has_prefix = take_prefix(&digits, radix);
    char fault[256];
    if (digits.at == digits.end || highest_digit(digits) >= bases[radix]) {
        snprintf(fault, sizeof fault, "is not a number in %s digits; see %s", radix_names[radix],
                 OPTION("digits"));
        return refuse(input, line, text, fault);
    }
    struct number number;
    unsigned bits_in_digit = radix == HEX ? 4 : 1;
    if (radix == DECIMAL)
        parse_decimal(digits, &number);
    else
        parse_fields(digits, bits_in_digit, &number);
    if (number.bits > LONGEST_HASH)
        return refuse(input, line, text, "has more than 65536 bits, which is the limit");
    if (radix == DECIMAL && has_prefix && !negate(&number))
        return refuse(input, line, text, "is negative, and no signed 64-bit word");

    hashes->may_lack_zeros |= has_prefix || radix == DECIMAL;
    if (hashes->count > 0 && number.bits != hashes->bits && !hashes->may_lack_zeros) {
        snprintf(fault, sizeof fault,
                 "has %zu digits, but the first has %zu; if leading zeros were dropped, pass "
                 "%s",
                 length_of(digits), hashes->bits / bits_in_digit,
                 OPTION_WITH("digits", radix_names[radix]));
        return refuse(input, line, text, fault);
    }
    return append(hashes, &number, input);
}

bool hashes_finish(struct hashes *hashes, struct input *input) {
    size_t row_bytes = divide_up(hashes->bits, 8);
    char *rows = calloc(hashes->count + 1, larger(row_bytes, 1));
    if (!rows)
        return input_fail(input, "does not fit in memory");
    size_t end = hashes->rows.used;
    for (size_t row = hashes->count; row > 0; row--) {
        uint16_t bytes = 0;
        memcpy(&bytes, hashes->rows.bytes + end - sizeof bytes, sizeof bytes);
        end -= bytes + sizeof bytes;
        memcpy(rows + row * row_bytes - bytes, hashes->rows.bytes + end, bytes);
    }
    free(hashes->rows.bytes);
    hashes->rows = (struct store){rows, hashes->count * row_bytes, hashes->count * row_bytes};
    if (hashes->fewest_bits < hashes->bits && hashes->radix != DECIMAL)
        input_note(input, "the lengths differ, so zeros were put in front, up to %zu bits",
                   hashes->bits);
    return true;
}
