/* Checks the padding: the unused bits in the last bytes of a packed row. */
#ifndef PADDING_H
#define PADDING_H

#include "basics.h"

/* The first row that has a bit set beyond its first `bits`, or SIZE_MAX. */
size_t first_row_with_padding(const uint8_t *data, size_t rows, size_t row_bytes, size_t bits,
                              bool high_bit_first);

#endif
