/* Extracting and inserting bit fields, as HIP's __bitextract and __bitinsert define them.
 *
 * Offsets and widths are taken modulo the word size, so a width of 32 in a 32-bit word is a width
 * of 0. Where a field runs past the top of the word, only the bits that exist take part.
 * `output` may be exactly `input`, to work in place. */
#ifndef BITMILL_BITFIELD_H
#define BITMILL_BITFIELD_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

/* output[i] = (input[i] >> offset) & (2^width - 1) */
typedef struct bitmill_bitextract_args {
    size_t struct_size;
    size_t count;
    unsigned word_bits; /* 32 or 64; default 32 */
    bool is_signed;     /* shift arithmetically, and extend the field's top bit */
    bitmill_input input;
    unsigned offset;
    unsigned width;
    bitmill_input offsets; /* optional: a uint8_t for each word, in place of `offset` */
    bitmill_input widths;  /* likewise for `width` */
    bitmill_output output;
} bitmill_bitextract_args;

BITMILL_API bitmill_status bitmill_bitextract(bitmill_context *context,
                                              const bitmill_bitextract_args *args,
                                              const bitmill_call *call, bitmill_error *error);

/* output[i] = input[i], with the low `width` bits of `field` put in at `offset` */
typedef struct bitmill_bitinsert_args {
    size_t struct_size;
    size_t count;
    unsigned word_bits; /* 32 or 64; default 32 */
    bitmill_input input;
    unsigned offset;
    unsigned width;
    uint64_t field;
    bitmill_input offsets; /* optional: a uint8_t for each word, in place of `offset` */
    bitmill_input widths;  /* likewise for `width` */
    bitmill_input fields;  /* optional: a word for each word, in place of `field` */
    bitmill_output output;
} bitmill_bitinsert_args;

BITMILL_API bitmill_status bitmill_bitinsert(bitmill_context *context,
                                             const bitmill_bitinsert_args *args,
                                             const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
