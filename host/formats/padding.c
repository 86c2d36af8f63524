/* Finds set bits in the padding of packed rows. */
#include "padding.h"

size_t first_row_with_padding(const uint8_t *data, size_t rows, size_t row_bytes, size_t bits,
                              bool high_bit_first) {
    unsigned unused = high_bit_first ? 0xFFU >> bits % 8 : 0xFFU << bits % 8;
    for (size_t row = 0; bits / 8 < row_bytes && row < rows; row++)
        for (size_t at = bits / 8; at < row_bytes; at++)
            if (data[row * row_bytes + at] & (at == bits / 8 ? unused : 0xFFU))
                return row;
    return SIZE_MAX;
}
