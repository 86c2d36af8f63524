/* Streams of fields that have 1 to 64 bits each, with no gaps between them.
 *
 * Field i takes bits i * width to (i + 1) * width - 1 of the stream, which has
 * (count * width + 7) / 8 bytes. By default a stream starts at the low bit of its first byte, and
 * each field with its own low bit, as in Parquet. With `high_bit_first` both start at the high bit,
 * as numpy.packbits does. */
#ifndef BITMILL_BITPACK_H
#define BITMILL_BITPACK_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bitmill_bitpack_args {
    size_t struct_size;
    size_t count;
    unsigned width;
    unsigned value_bits;    /* 8, 16, 32 or 64, and at least the width; default: the least such */
    bool fields_are_signed; /* in the stream: they are in two's complement */
    bool high_bit_first;
    bool values_are_signed; /* in memory: they are int8_t and so on, not uint8_t */
    bitmill_input values;
    bitmill_output stream; /* its last byte is padded with zeros */
    size_t first_position; /* of these values in a longer array, for error messages */
} bitmill_bitpack_args;

/* A value that does not fit its field is BITMILL_INVALID_ARGUMENT, with its position, and parts of
 * the stream may have been written. The call blocks unless every value of that type fits. */
BITMILL_API bitmill_status bitmill_bitpack(bitmill_context *context,
                                           const bitmill_bitpack_args *args,
                                           const bitmill_call *call, bitmill_error *error);

typedef struct bitmill_bitunpack_args {
    size_t struct_size;
    size_t count;
    unsigned width;
    unsigned value_bits;    /* 8, 16, 32 or 64, and at least the width; default: the least such */
    bool fields_are_signed; /* extend each field's top bit */
    bool high_bit_first;
    bitmill_input stream; /* the padding of its last byte is ignored */
    bitmill_output values;
} bitmill_bitunpack_args;

BITMILL_API bitmill_status bitmill_bitunpack(bitmill_context *context,
                                             const bitmill_bitunpack_args *args,
                                             const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
