/* Hashes and bit strings: whole numbers of any length, written from the high digit down. */
#ifndef HASHES_H
#define HASHES_H

#include "lines.h"
#include "store.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LONGEST_HASH ((size_t)65536) /* bits */

/* The choices for --digits come first. */
enum radix {
    HEX,
    DECIMAL,
    BINARY,
    UNKNOWN_RADIX
};

extern const char *const radix_names[]; /* ends in NULL */

extern const uint8_t digit_values[256];

/* Returns more than 15 for a character that is not a digit. */
static inline unsigned digit_value(char digit) {
    return digit_values[(unsigned char)digit] - 1U;
}

/* The smallest radix that has all of these digits. */
enum radix radix_of_digits(struct text digits);

/* As radix_of_digits, but a prefix decides: 0x is hex, 0b is binary, and a minus is decimal. */
enum radix radix_shown_by(struct text text);

/* Set the first two fields, and zero the others. */
struct hashes {
    enum radix radix;
    bool may_lack_zeros; /* leading zeros may be missing, so lengths may differ */
    size_t count;
    size_t bits;        /* of the longest hash; for decimals, rounded up to a multiple of 64 */
    size_t fewest_bits; /* of the shortest */
    struct store rows;  /* once finished: big-endian numbers of divide_up(bits, 8) bytes each */
};

/* Adds one hash. `line` is for messages, or 0. A negative decimal is a signed 64-bit word, as SQL
 * databases store hashes. */
bool hashes_add(struct hashes *hashes, struct text text, struct input *input, size_t line);

/* Pads all rows with leading zeros to the same length. */
bool hashes_finish(struct hashes *hashes, struct input *input);

#endif
