/* Runs the operations as host loops, for operands so small that a launch would take longer.
 *
 * Python has checked the shapes and types. For any other error, such as a value that does not fit,
 * these functions return false. Python then calls the library, which reports the error. */
#include "bridge.h"

#include "basics.h"
#include "int_types.h"

#include <string.h>

/* This many multiply-adds take about as long as one launch. */
#define MOST_STEPS ((size_t)1 << 15)
#define MOST_ELEMENTS_OF_B 2048

/* Reads `bytes` bytes, but at most 8, as a little-endian number. */
static inline uint64_t load(const void *array, size_t at, size_t bytes) {
    const uint8_t *from = (const uint8_t *)array + at;
    uint64_t word = 0;
    if (bytes >= 8)
        memcpy(&word, from, 8);
    else if (bytes == 4)
        memcpy(&word, from, 4);
    else
        while (bytes-- > 0)
            word = word << 8 | from[bytes];
    return word;
}

static inline void store(void *array, size_t at, size_t bytes, uint64_t word) {
    uint8_t *to = (uint8_t *)array + at;
    if (bytes >= 8)
        memcpy(to, &word, 8);
    else if (bytes == 4)
        memcpy(to, &word, 4);
    else
        for (size_t i = 0; i < bytes; i++)
            to[i] = (uint8_t)(word >> 8 * i);
}

static inline uint64_t low_bits(uint64_t word, size_t count) {
    return count < 64 ? word & ~(UINT64_MAX << count) : word;
}

/* Sign-extends the low `count` bits. */
static inline uint64_t with_sign(uint64_t word, size_t count) {
    uint64_t sign = count ? (uint64_t)1 << (count - 1) : 0;
    return (low_bits(word, count) ^ sign) - sign;
}

static inline uint64_t counted_bits(const bitmill_popcount_args *args, size_t row, size_t at,
                                    size_t bytes) {
    uint64_t a = load(args->input.host, row * args->row_bytes + at, bytes);
    if (args->op == BITMILL_OP_NONE)
        return a;
    uint64_t b =
        load(args->other.host, (args->shares_other ? 0 : row) * args->row_bytes + at, bytes);
    if (args->op == BITMILL_OP_OR || args->op == BITMILL_OP_XOR)
        return args->op == BITMILL_OP_OR ? a | b : a ^ b;
    return a & (args->op == BITMILL_OP_AND ? b : ~b);
}

WITH_WIDE_VECTORS static void count_rows(bitmill_popcount_args args) {
    for (size_t row = 0; row < args.rows; row++) {
        uint64_t count = 0;
        for (size_t at = 0; at < args.row_bytes; at += 8)
            count +=
                (unsigned)__builtin_popcountll(counted_bits(&args, row, at, args.row_bytes - at));
        store(args.counts.host, row * args.count_bytes, args.count_bytes, count);
    }
}

WITH_WIDE_VECTORS static void count_columns(bitmill_popcount_args args) {
    size_t bytes = divide_up(args.column_bits, 8), columns = args.row_bytes * 8 / args.column_bits;
    for (size_t matrix = 0; matrix < larger(args.batches, 1); matrix++) {
        uint64_t *counts = (uint64_t *)args.counts.host + matrix * columns;
        memset(counts, 0, columns * sizeof *counts);
        for (size_t row = matrix * args.rows; row < (matrix + 1) * args.rows; row++) {
            for (size_t i = 0; i * bytes < args.row_bytes; i++) {
                uint64_t bits = counted_bits(&args, row, i * bytes, bytes);
                if (args.column_bits > 1)
                    counts[i] += (unsigned)__builtin_popcountll(bits);
                else
                    for (uint64_t bit = 0; bit < 8; bit++)
                        counts[8 * i + bit] += bits >> bit & 1;
            }
        }
    }
}

bool bridge_small_popcount(const bitmill_popcount_args *args) {
    if (args->row_bytes == 0) /* the number of empty rows is unbounded */
        return false;
    (args->column_bits ? count_columns : count_rows)(*args);
    return true;
}

/* A word's offset or width: from `each` if that array is given, and otherwise `shared`. */
static size_t position_at(bitmill_input each, size_t index, unsigned shared, unsigned word_bits) {
    return (each.host ? ((const uint8_t *)each.host)[index] : shared) & (word_bits - 1);
}

bool bridge_small_bitextract(const bitmill_bitextract_args *args) {
    size_t bytes = args->word_bits / 8;
    for (size_t i = 0; i < args->count; i++) {
        size_t offset = position_at(args->offsets, i, args->offset, args->word_bits);
        size_t width = position_at(args->widths, i, args->width, args->word_bits);
        uint64_t word = load(args->input.host, i * bytes, bytes) >> offset;
        width = smaller(width, args->word_bits - offset);
        store(args->output.host, i * bytes, bytes,
              args->is_signed ? with_sign(word, width) : low_bits(word, width));
    }
    return true;
}

bool bridge_small_bitinsert(const bitmill_bitinsert_args *args) {
    size_t bytes = args->word_bits / 8;
    for (size_t i = 0; i < args->count; i++) {
        size_t offset = position_at(args->offsets, i, args->offset, args->word_bits);
        size_t width = position_at(args->widths, i, args->width, args->word_bits);
        uint64_t word = load(args->input.host, i * bytes, bytes);
        uint64_t field =
            args->fields.host ? load(args->fields.host, i * bytes, bytes) : args->field;
        store(args->output.host, i * bytes, bytes,
              word ^ low_bits(word >> offset ^ field, width) << offset);
    }
    return true;
}

/* A field of more than 32 bits is moved in two parts, so that a part and an unfinished byte fit in
 * one word. Returns the shift in the value of the `part` bits after the first `done`. */
static size_t part_shift(bool high_bit_first, size_t width, size_t done, size_t part) {
    return (high_bit_first ? width - done - part : done) % 64;
}

/* Whether a value fits in a field. A signed value must already be sign-extended to 64 bits. */
static inline bool fits(const bitmill_bitpack_args *args, uint64_t value) {
    uint64_t kept =
        args->fields_are_signed ? with_sign(value, args->width) : low_bits(value, args->width);
    return kept == value &&
           (args->fields_are_signed == args->values_are_signed || value <= INT64_MAX);
}

bool bridge_small_bitpack(const bitmill_bitpack_args *args) {
    const bitmill_bitpack_args own = *args;
    size_t bytes = own.value_bits / 8, filled = 0;
    uint8_t *to = own.stream.host;
    uint64_t pending = 0;
    for (size_t i = 0; i < own.count; i++) {
        uint64_t value = load(own.values.host, i * bytes, bytes);
        value = own.values_are_signed ? with_sign(value, own.value_bits) : value;
        if (!fits(&own, value))
            return false;
        for (size_t done = 0; done < own.width; done += 32) {
            size_t part = smaller(own.width - done, 32);
            uint64_t bits =
                low_bits(value >> part_shift(own.high_bit_first, own.width, done, part), part);
            pending = own.high_bit_first ? pending << part | bits : pending | bits << filled;
            for (filled += part; filled >= 8; filled -= 8) {
                *to++ = (uint8_t)(own.high_bit_first ? pending >> (filled - 8) : pending);
                pending >>= own.high_bit_first ? 0 : 8;
            }
        }
    }
    if (filled > 0)
        *to = (uint8_t)(own.high_bit_first ? pending << (8 - filled) : pending);
    return true;
}

/* The fast path for 8-bit values: eight fields fill whole bytes, and fit in one word. Returns the
 * number of values written. */
static size_t unpack_eights(bitmill_bitunpack_args args) {
    size_t count = args.value_bits == 8 ? args.count / 8 * 8 : 0, width = args.width;
    const uint8_t mask = (uint8_t)low_bits(UINT64_MAX, width);
    const uint8_t sign = args.fields_are_signed ? mask / 2 + 1 : 0;
    for (size_t first = 0; first < count; first += 8) {
        uint64_t word = load(args.stream.host, first / 8 * width, width);
        word = args.high_bit_first ? __builtin_bswap64(word) : word;
        for (size_t i = 0; i < 8; i++) {
            size_t shift = args.high_bit_first ? 64 - (i + 1) * width : i * width;
            ((uint8_t *)args.values.host)[first + i] =
                (uint8_t)(((word >> shift & mask) ^ sign) - sign);
        }
    }
    return count;
}

bool bridge_small_bitunpack(const bitmill_bitunpack_args *args) {
    const bitmill_bitunpack_args own = *args;
    size_t bytes = own.value_bits / 8, filled = 0;
    size_t first = unpack_eights(own);
    const uint8_t *from = (const uint8_t *)own.stream.host + first / 8 * own.width;
    uint64_t pending = 0;
    for (size_t i = first; i < own.count; i++) {
        uint64_t value = 0;
        for (size_t done = 0; done < own.width; done += 32) {
            size_t part = smaller(own.width - done, 32);
            for (; filled < part; filled += 8, from++)
                pending =
                    own.high_bit_first ? pending << 8 | *from : pending | (uint64_t)*from << filled;
            filled -= part;
            value |= low_bits(own.high_bit_first ? pending >> filled : pending, part)
                     << part_shift(own.high_bit_first, own.width, done, part);
            pending >>= own.high_bit_first ? 0 : part;
        }
        store(own.values.host, i * bytes, bytes,
              own.fields_are_signed ? with_sign(value, own.width) : value);
    }
    return true;
}

/* Keeps the `bits` highest significant bits of a value. */
static inline uint32_t narrow(uint32_t value, unsigned bits) {
    unsigned length = 32 - (unsigned)__builtin_clz(value | 1);
    return length > bits ? value >> (length - bits) : value;
}

bool bridge_small_bsmad(const bitmill_bsmad_args *args) {
    size_t words = bitmill_bsmad_words(args->in_bits, args->out_bits);
    unsigned in = args->in_bits, out = args->out_bits;
    if (words > args->lanes || args->lanes > 32)
        return false;
    memset(args->output.host, 0, args->warps * words * sizeof(uint32_t));
    for (size_t warp = 0; warp < args->warps; warp++) {
        const bitmill_bsmad_lane *lanes =
            (const bitmill_bsmad_lane *)args->input.host + warp * args->lanes;
        for (unsigned digit = 0; digit < 4 * (32 / in); digit++) {
            unsigned from = digit / (32 / in), from_shift = digit % (32 / in) * in;
            unsigned to = digit / (32 / out), to_shift = digit % (32 / out) * out;
            uint32_t sum = 0, earlier = (uint32_t)low_bits(lanes[to].accum >> to_shift, out);
            for (const bitmill_bsmad_lane *lane = lanes; lane < lanes + args->lanes; lane++)
                sum += narrow(
                    (uint32_t)low_bits(lane->buffer[from] >> from_shift, in) * lane->synapse, out);
            ((uint32_t *)args->output.host)[warp * words + to] |=
                narrow(narrow(sum, out) + earlier, out) << to_shift;
        }
    }
    return true;
}

/* An empty product does not count as small, because its number of rows is unbounded. */
static bool is_small_product(size_t rows, size_t elements_of_b) {
    return rows > 0 && elements_of_b > 0 && elements_of_b <= MOST_ELEMENTS_OF_B &&
           rows * elements_of_b <= MOST_STEPS;
}

/* Strides of a matrix, in elements. */
struct strides {
    size_t row, column;
};

static struct strides strides_of(bool is_transposed, size_t pitch) {
    return is_transposed ? (struct strides){1, pitch} : (struct strides){pitch, 1};
}

/* Multiplies a batch into results in C order. A_VALUE and B_VALUE read the factors. Each B is first
 * copied, so that the innermost loop reads consecutive elements. */
#define MULTIPLY(args, batch, result_t, A_VALUE, B_VALUE)                                          \
    do {                                                                                           \
        typedef result_t value_t;                                                                  \
        const struct strides a = strides_of((args)->transpose_a, (args)->lda);                     \
        const struct strides b = strides_of((args)->transpose_b, (args)->ldb);                     \
        const size_t m = (args)->m, n = (args)->n, k = (args)->k;                                  \
        value_t terms[MOST_ELEMENTS_OF_B], *restrict c = (args)->c.host;                           \
        memset(c, 0, (batch).count *m *n * sizeof *c);                                             \
        for (size_t i = 0; i < (batch).count; i++) {                                               \
            for (size_t term = 0; term < k; term++)                                                \
                for (size_t column = 0; column < n; column++)                                      \
                    terms[term * n + column] =                                                     \
                        B_VALUE(i * (batch).stride_b + term * b.row + column * b.column);          \
            for (size_t row = 0; row < m; row++, c += n) {                                         \
                for (size_t term = 0; term < k; term++) {                                          \
                    value_t factor =                                                               \
                        A_VALUE(i * (batch).stride_a + row * a.row + term * a.column);             \
                    for (size_t column = 0; column < n; column++)                                  \
                        c[column] += factor * terms[term * n + column];                            \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    } while (0)

WITH_WIDE_VECTORS static void multiply_floats(const bitmill_sgemm_args *args, bitmill_batch batch) {
    const float *a_floats = args->a.host, *b_floats = args->b.host;
#define A_FLOAT(at) a_floats[at]
#define B_FLOAT(at) b_floats[at]
    MULTIPLY(args, batch, float, A_FLOAT, B_FLOAT);
}

bool bridge_small_sgemm(const bitmill_sgemm_args *args) {
    bitmill_batch batch = args->batch ? *args->batch : (bitmill_batch){.count = 1};
    if (args->math != BITMILL_MATH_FMA ||
        !is_small_product(batch.count * args->m, args->n * args->k))
        return false;
    multiply_floats(args, batch);
    return true;
}

/* (byte ^ flip) - flip is the value of a byte, whether its type is signed or unsigned. */
static int flip_of(bitmill_int_type type) {
    return int_type_lowest(type) < 0 ? 128 : 0;
}

static bool are_all_of_type(const uint8_t *bytes, struct strides strides, size_t rows,
                            size_t columns, bitmill_int_type type) {
    int flip = flip_of(type), lowest = int_type_lowest(type), highest = int_type_highest(type);
    for (size_t i = 0; int_type_bits(type) < 8 && i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            int value = (bytes[i * strides.row + j * strides.column] ^ flip) - flip;
            if (value < lowest || value > highest || (type == BITMILL_PM1 && value == 0))
                return false;
        }
    }
    return true;
}

WITH_WIDE_VECTORS static void multiply_bytes(const bitmill_igemm_args *args, bitmill_batch batch) {
    const uint8_t *a_bytes = args->a.host, *b_bytes = args->b.host;
    const int a_flip = flip_of(args->a_type), b_flip = flip_of(args->b_type);
#define A_BYTE(at) ((a_bytes[at] ^ a_flip) - a_flip)
#define B_BYTE(at) ((b_bytes[at] ^ b_flip) - b_flip)
    MULTIPLY(args, batch, int32_t, A_BYTE, B_BYTE);
}

bool bridge_small_igemm(const bitmill_igemm_args *args) {
    bitmill_batch batch = args->batch ? *args->batch : (bitmill_batch){.count = 1};
    if (args->packed_a || args->packed_b ||
        !is_small_product(batch.count * args->m, args->n * args->k) ||
        args->k > bitmill_igemm_max_k(args->a_type, args->b_type))
        return false;
    for (size_t i = 0; i < batch.count; i++)
        if (!are_all_of_type((const uint8_t *)args->a.host + i * batch.stride_a,
                             strides_of(args->transpose_a, args->lda), args->m, args->k,
                             args->a_type) ||
            !are_all_of_type((const uint8_t *)args->b.host + i * batch.stride_b,
                             strides_of(args->transpose_b, args->ldb), args->k, args->n,
                             args->b_type))
            return false;
    multiply_bytes(args, batch);
    return true;
}
