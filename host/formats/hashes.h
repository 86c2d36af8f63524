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

/* Above 15 for what is no digit. */
static inline unsigned digit_value(char digit) {
    return digit_values[(unsigned char)digit] - 1U;
}

/* The least radix that has all of these digits. */
enum radix radix_of_digits(struct text digits);

/* The same, but a prefix, 0x or 0b, names a radix, and a minus makes it decimal. */
enum radix radix_shown_by(struct text text);

/* Starts out zero, but for the first two fields. */
struct hashes {
    enum radix radix;
    bool may_lack_zeros; /* at the front, so that lengths may differ */
    size_t count;
    size_t bits;        /* of the longest: what its digits hold, or in decimal a multiple of 64 */
    size_t fewest_bits; /* of the shortest */
    struct store rows;  /* once finished: big-endian numbers of divide_up(bits, 8) bytes each */
};

/* `line` is for messages, or 0. A negative decimal is a signed 64-bit word, as databases keep it.
 */
bool hashes_add(struct hashes *hashes, struct text text, struct input *input, size_t line);

/* Gives all rows one length. */
bool hashes_finish(struct hashes *hashes, struct input *input);

#endif
