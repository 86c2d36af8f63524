/* Turns the numbers or digits of one input into packed bits. bits.h decides which of these steps
 * two inputs need before they can be compared. */
#ifndef ENCODING_H
#define ENCODING_H

#include "collection.h"

/* Perceptual hashes are squares of bits, from 4 x 4 up, and 8 x 8 for the most part. */
#define SMALLEST_SQUARE 4

/* Sets an array's encoding, and the length in bits that follows from it. `database` is what the
 * array will be compared with, or NULL. An array with the database's type and width gets the
 * database's encoding. */
bool choose_encoding(const struct row_settings *settings, bool is_queries,
                     const struct collection *database, struct collection *side,
                     struct feedback *feedback);

/* Records the side's bit order, and for an array sets `data` to the packed bits. Bytes that are
 * already packed stay in place, so a mapped file is not copied. */
bool encode(struct collection *side, bool high_bit_first, struct feedback *feedback);

/* Reads bare hex, whose digits are all 0 or 1, as a bit for each digit. */
bool reread_as_bit_strings(struct collection *side, struct feedback *feedback);

/* Whether every hash is below 2^bits. */
bool hashes_fit(const struct collection *side, size_t bits);

/* Puts zeros in front of hashes that fit, or takes them away. */
bool resize_hashes(struct collection *side, size_t bits, struct feedback *feedback);

/* Reverses the order of the bits in each byte. */
bool reverse_bit_order(struct collection *side, struct feedback *feedback);

/* Fills the rows out to `row_bytes` with zeros, and reverses the order of the bytes in each word of
 * `reversed_bytes`, which is a power of two. */
bool lay_out_rows(struct collection *side, size_t row_bytes, size_t reversed_bytes,
                  struct feedback *feedback);

#endif
