/* References for the operations on words, a bit or a digit at a time. */
#include "reference.h"

#include "basics.h"

#include <string.h>

/* Byte number `at` of what a popcount counts. */
static unsigned counted_byte(const bitmill_popcount_args *args, size_t at) {
    unsigned a = ((const uint8_t *)args->input.host)[at];
    if (args->op == BITMILL_OP_NONE)
        return a;
    unsigned b =
        ((const uint8_t *)args->other.host)[args->shares_other ? at % args->row_bytes : at];
    return args->op == BITMILL_OP_AND   ? a & b
           : args->op == BITMILL_OP_OR  ? a | b
           : args->op == BITMILL_OP_XOR ? a ^ b
                                        : a & ~b;
}

static void compare_columns(const bitmill_popcount_args *args, const uint8_t *ones_in,
                            struct comparison *comparison) {
    size_t bits = args->column_bits, columns = args->row_bytes * 8 / bits;
    size_t wanted = count_within_budget(comparison, (double)args->rows * (double)(4 + bits) + 16);
    FOR_SAMPLE(index, comparison, larger(args->batches, 1) * columns, wanted) {
        size_t first_bit = index % columns * bits, first_row = index / columns * args->rows;
        int64_t count = 0;
        for (size_t row = first_row; row < first_row + args->rows; row++) {
            for (size_t bit = first_bit; bit < first_bit + bits; bit += 8) {
                unsigned byte = counted_byte(args, row * args->row_bytes + bit / 8);
                count += bits == 1 ? byte >> bit % 8 & 1 : ones_in[byte];
            }
        }
        expect_integer(comparison, index, count, (int64_t)unsigned_at(args->counts.host, index, 8));
    }
}

void compare_popcount(const bitmill_popcount_args *args, struct comparison *comparison) {
    uint8_t ones_in[256] = {0};
    for (unsigned byte = 1; byte < 256; byte++)
        ones_in[byte] = (uint8_t)(ones_in[byte / 2] + byte % 2);
    if (args->column_bits) {
        compare_columns(args, ones_in, comparison);
        return;
    }
    size_t wanted = count_within_budget(comparison, (double)args->row_bytes + 16);
    FOR_SAMPLE(row, comparison, args->rows, wanted) {
        int64_t count = 0;
        for (size_t at = 0; at < args->row_bytes; at++)
            count += ones_in[counted_byte(args, row * args->row_bytes + at)];
        expect_integer(comparison, row, count,
                       (int64_t)unsigned_at(args->counts.host, row, args->count_bytes));
    }
}

static uint64_t own_or_shared(bitmill_input each, size_t index, size_t bytes, uint64_t shared) {
    return each.host ? unsigned_at(each.host, index, bytes) : shared;
}

void compare_bitextract(const bitmill_bitextract_args *args, struct comparison *comparison) {
    unsigned bits = args->word_bits;
    size_t wanted = count_within_budget(comparison, 4.0 * bits);
    FOR_SAMPLE(i, comparison, args->count, wanted) {
        uint64_t word = unsigned_at(args->input.host, i, bits / 8), field = 0, bit = 0;
        uint64_t offset = own_or_shared(args->offsets, i, 1, args->offset) % bits;
        uint64_t width = own_or_shared(args->widths, i, 1, args->width) % bits;
        for (unsigned at = 0; at < bits; at++) {
            /* Past the word or past the field, a signed value repeats its last bit. */
            if (at < width && offset + at < bits)
                bit = word >> (offset + at) & 1;
            else if (!args->is_signed)
                bit = 0;
            field |= bit << at;
        }
        expect_bits(comparison, i, field, unsigned_at(args->output.host, i, bits / 8));
    }
}

void compare_bitinsert(const bitmill_bitinsert_args *args, struct comparison *comparison) {
    unsigned bits = args->word_bits;
    size_t wanted = count_within_budget(comparison, 4.0 * bits);
    FOR_SAMPLE(i, comparison, args->count, wanted) {
        uint64_t word = unsigned_at(args->input.host, i, bits / 8), result = 0;
        uint64_t field = own_or_shared(args->fields, i, bits / 8, args->field);
        uint64_t offset = own_or_shared(args->offsets, i, 1, args->offset) % bits;
        uint64_t width = own_or_shared(args->widths, i, 1, args->width) % bits;
        for (unsigned at = 0; at < bits; at++) {
            bool inside = at >= offset && at < offset + width;
            result |= ((inside ? field >> (at - offset) : word >> at) & 1) << at;
        }
        expect_bits(comparison, i, result, unsigned_at(args->output.host, i, bits / 8));
    }
}

void compare_bitpack(const bitmill_bitpack_args *args, struct comparison *comparison) {
    size_t bits = args->count * args->width, wanted = count_within_budget(comparison, 256);
    FOR_SAMPLE(i, comparison, divide_up(bits, 8), wanted) {
        uint64_t byte = 0;
        for (size_t at = 8 * i; at < smaller(8 * i + 8, bits); at++) {
            uint64_t value = unsigned_at(args->values.host, at / args->width, args->value_bits / 8);
            size_t place = at % args->width;
            if (args->high_bit_first)
                byte |= (value >> (args->width - 1 - place) & 1) << (7 - at % 8);
            else
                byte |= (value >> place & 1) << at % 8;
        }
        expect_bits(comparison, i, byte, unsigned_at(args->stream.host, i, 1));
    }
}

void compare_bitunpack(const bitmill_bitunpack_args *args, struct comparison *comparison) {
    const uint8_t *stream = args->stream.host;
    size_t wanted = count_within_budget(comparison, 8.0 * args->value_bits);
    FOR_SAMPLE(i, comparison, args->count, wanted) {
        uint64_t value = 0, bit = 0;
        for (unsigned place = 0; place < args->value_bits; place++) {
            size_t at = i * args->width + (args->high_bit_first ? args->width - 1 - place : place);
            /* Past the field, a signed value repeats its top bit. */
            if (place < args->width)
                bit = stream[at / 8] >> (args->high_bit_first ? 7 - at % 8 : at % 8) & 1;
            else if (!args->fields_are_signed)
                bit = 0;
            value |= bit << place;
        }
        expect_bits(comparison, i, value, unsigned_at(args->values.host, i, args->value_bits / 8));
    }
}

static uint32_t narrowed(uint32_t value, unsigned bits) {
    while ((uint64_t)value >> bits != 0)
        value /= 2;
    return value;
}

static uint32_t digit_at(uint32_t word, unsigned position, unsigned bits) {
    return (uint32_t)(((uint64_t)word >> position * bits) % ((uint64_t)1 << bits));
}

void compare_bsmad(const bitmill_bsmad_args *args, struct comparison *comparison) {
    unsigned in = args->in_bits, out = args->out_bits, a = 32 / in, b = 32 / out;
    size_t words = (4 * a + b - 1) / b, wanted = count_within_budget(comparison, 32.0 * 4 * a * 16);
    FOR_SAMPLE(warp, comparison, args->warps, wanted) {
        const bitmill_bsmad_lane *lanes = args->input.host;
        lanes += warp * args->lanes;
        uint32_t result[32] = {0};
        for (unsigned e = 0; e < 4 * a; e++) {
            uint32_t sum = 0, previous = digit_at(lanes[e / b].accum, e % b, out);
            for (size_t l = 0; l < args->lanes; l++)
                sum +=
                    narrowed(digit_at(lanes[l].buffer[e / a], e % a, in) * lanes[l].synapse, out);
            result[e / b] |= narrowed(narrowed(sum, out) + previous, out) << e % b * out;
        }
        for (size_t at = warp * words; at < (warp + 1) * words; at++)
            expect_bits(comparison, at, result[at % words], unsigned_at(args->output.host, at, 4));
    }
}

/* Never samples, because it must also check the elements that the probe should leave untouched. */
void compare_bandwidth(const bitmill_bandwidth_args *args, struct comparison *comparison) {
    const uint32_t *source = args->source.host, *destination = args->destination.host;
    size_t stride = args->stride ? args->stride : 1, count = args->count;
    size_t at = count ? args->offset % count : 0;
    uint32_t sum = 0, value = 0;
    memcpy(&value, &args->value, sizeof value);
    for (size_t walked = 0, phase = 0; walked < count; walked++) {
        if (args->access == BITMILL_ACCESS_READ) {
            sum += phase == 0 ? source[at] : 0;
        } else {
            uint32_t expected = args->access == BITMILL_ACCESS_COPY ? source[at]
                                : phase == 0                        ? value
                                                                    : POISON;
            if (destination[at] != expected)
                expect_bits(comparison, at, expected, destination[at]);
        }
        at = at + 1 == count ? 0 : at + 1;
        phase = phase + 1 == stride ? 0 : phase + 1;
    }
    if (args->access == BITMILL_ACCESS_READ)
        expect_bits(comparison, 0, (uint32_t)(POISON + sum * args->passes),
                    unsigned_at(args->checksum.host, 0, 4));
}
