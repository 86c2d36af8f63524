/* How an array's numbers become bits. */
#ifndef ENCODING_H
#define ENCODING_H

#include "collection.h"

/* Sets the encoding of an array, and with it the length that the array declares. For UNDECIDED it
 * is inferred. `option` is the one that would change it, for messages. */
void choose_encoding(struct collection *collection, enum encoding encoding, enum option_id option);

/* Gives the collection its `data`. Packed bytes stay where they are, so a mapped file is not
 * copied. `packed_high_first` is the order within packed elements. */
void encode(struct collection *collection, bool packed_high_first);

/* Mirrors each byte. */
void reverse_bit_order(struct collection *collection);

/* Fills the rows out to `row_bytes` with zeros, and reverses the order of the bytes in each word of
 * `reversed_bytes`, which is a power of two. */
void lay_out_rows(struct collection *collection, size_t row_bytes, size_t reversed_bytes);

/* Whether it is all 0/1 or all -1/+1. */
bool holds_only_bits(const struct array *array);

#endif
