/* Converts arrays to words, to float32 and to narrow integers. */
#include "conversions.h"

#include "int_types.h"
#include "os_memory.h"
#include "os_threads.h"
#include "parallel.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct phrase place_phrase(const struct array *array, size_t index) {
    struct phrase phrase;
    size_t width = array->shape.rank == 2 ? array->shape.extents[1] : 0;
    if (width)
        snprintf(phrase.text, sizeof phrase.text, "row %zu, column %zu", index / width,
                 index % width);
    else
        snprintf(phrase.text, sizeof phrase.text, "element %zu", index);
    return phrase;
}

/* Widens integers of 8 or 16 bits, which always fit. */
WITH_WIDE_VECTORS static void widen_to_32_bits(const struct array *array, size_t first,
                                               size_t count, uint32_t *restrict words) {
    uint32_t sign = array->type.kind == 'i' ? 1U << (8 * array->type.bytes - 1) : 0;
    const uint8_t *bytes = array->data;
    const uint16_t *halves = array->data;
    if (array->type.bytes == 1)
        for (size_t i = 0; i < count; i++)
            words[i] = (bytes[first + i] ^ sign) - sign;
    else
        for (size_t i = 0; i < count; i++)
            words[i] = (halves[first + i] ^ sign) - sign;
}

const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space, struct feedback *feedback) {
    if (array->type.kind != 'f' && array->type.bytes == bits / 8)
        return (const char *)array->data + first * array->type.bytes;
    if (bits == 32 && array->type.bytes < 4 &&
        (array->type.kind == 'i' || array->type.kind == 'u')) {
        widen_to_32_bits(array, first, count, space);
        return space;
    }
    uint64_t mask = UINT64_MAX >> (64 - bits);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        bool negative = false;
        if (!array_integer(array, first + i, &word, &negative) ||
            (negative ? ~word > mask >> 1 : word > mask)) {
            record_failure(feedback, BITMILL_INVALID_ARGUMENT,
                           "%s: %s is %.17g; it must be a whole number that fits in %u bits",
                           array->name, place_phrase(array, first + i).text,
                           array_real(array, first + i), bits);
            return NULL;
        }
        if (bits == 8)
            ((uint8_t *)space)[i] = (uint8_t)word;
        else if (bits == 16)
            ((uint16_t *)space)[i] = (uint16_t)word;
        else if (bits == 32)
            ((uint32_t *)space)[i] = (uint32_t)word;
        else
            ((uint64_t *)space)[i] = word;
    }
    return space;
}

/* Whether the conversion to float32 deserves a note. Most decimal fractions are inexact in any
 * binary type, so for text it does only if an integer changes or a small value becomes 0. */
static bool is_rounded(const struct array *array, size_t index, float result) {
    double value = array_real(array, index);
    uint64_t bits = 0;
    bool negative = false;
    if (array->type.kind != 'f' && array_integer(array, index, &bits, &negative)) {
        uint64_t magnitude = negative ? 0 - bits : bits;
        return magnitude > 0 && magnitude >> __builtin_ctzll(magnitude) >> FLT_MANT_DIG;
    }
    if (result == value || isnan(value))
        return false;
    return !array->from_text || result == 0 || (fabs(value) < 0x1p64 && value == trunc(value));
}

bool convert_to_floats(struct array *array, struct feedback *feedback) {
    return convert_to_differences(array, NULL, 1, feedback);
}

bool convert_to_differences(struct array *array, const double *offset, size_t width,
                            struct feedback *feedback) {
    if (!offset && same_type(array->type, FLOAT_TYPE(4)))
        return true;
    size_t bytes = size_product(array->count, sizeof(float));
    struct array copy = {0};
    if (array->may_exceed_ram && bytes > MOST_ROW_BYTES_IN_RAM)
        copy.data = os_map_private_file(bytes);
    copy.mapped_bytes = copy.data ? bytes : 0;
    if (!copy.data)
        copy.data = allocate_items(array->count, sizeof(float), feedback);
    float *floats = copy.data;
    if (!floats)
        return false;
    bool rounded = false;
    for (size_t i = 0, column = 0; i < array->count; i++) {
        double value = array_real(array, i);
        floats[i] = (float)(offset ? value - offset[column] : value);
        column = column + 1 < width ? column + 1 : 0;
        if (isinf(floats[i]) && !isinf(value)) {
            array_free(&copy);
            return REFUSE(feedback, "%s: %s is %g, which is beyond fp32's range", array->name,
                          place_phrase(array, i).text, value);
        }
        rounded = rounded || is_rounded(array, i, floats[i]);
    }
    if (offset)
        send_note(feedback,
                  "%s: converted to float32 after subtracting an offset, which keeps precision far "
                  "from the origin",
                  array->name);
    else if (rounded || (!array->from_text && array->type.kind == 'f' && array->type.bytes > 4))
        send_note(feedback, "%s: converted from %s to float32%s", array->name,
                  array->from_text ? "text" : type_phrase(array->type).text,
                  rounded ? ", which rounds" : "");
    array_free(array);
    array->data = floats;
    array->mapped_bytes = copy.mapped_bytes;
    array->type = FLOAT_TYPE(4);
    return true;
}

/* A summary of some values, which determines the integer types that can hold them. */
struct spread {
    double lowest, highest;
    bool has_zero, has_fraction;
};

static void include(struct spread *spread, double value) {
    spread->lowest = value < spread->lowest ? value : spread->lowest;
    spread->highest = value > spread->highest ? value : spread->highest;
    spread->has_zero |= value == 0;
    spread->has_fraction |= value != trunc(value);
}

/* Loops over one integer type, which the compiler turns into vector instructions. */
#define DEFINE_INTEGER_LOOPS(type)                                                                 \
    WITH_WIDE_VECTORS static void include_##type(struct spread *spread, const void *data,          \
                                                 size_t count) {                                   \
        const type *values = data;                                                                 \
        type lowest = *values, highest = *values, zeros = 0;                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            lowest = values[i] < lowest ? values[i] : lowest;                                      \
            highest = values[i] > highest ? values[i] : highest;                                   \
            zeros = (type)(zeros | (values[i] == 0));                                              \
        }                                                                                          \
        include(spread, (double)lowest);                                                           \
        include(spread, (double)highest);                                                          \
        spread->has_zero |= zeros != 0;                                                            \
    }                                                                                              \
    WITH_WIDE_VECTORS static void narrow_##type(uint8_t *to, const void *data, size_t count) {     \
        for (size_t i = 0; i < count; i++)                                                         \
            to[i] = (uint8_t)((const type *)data)[i];                                              \
    }
#define EACH_INTEGER_TYPE(X)                                                                       \
    X(uint8_t) X(int8_t) X(uint16_t) X(int16_t) X(uint32_t) X(int32_t) X(uint64_t) X(int64_t)
EACH_INTEGER_TYPE(DEFINE_INTEGER_LOOPS)

struct integer_loops {
    void (*include)(struct spread *spread, const void *data, size_t count);
    void (*narrow)(uint8_t *to, const void *data, size_t count);
};

/* Booleans count as uint8. */
static struct integer_loops loops_for(struct element_type type) {
#define LOOPS(type) {include_##type, narrow_##type},
    static const struct integer_loops loops[] = {EACH_INTEGER_TYPE(LOOPS)};
    return loops[2 * __builtin_ctz(type.bytes) + (type.kind == 'i')];
}

bool take_low_bytes(const struct array *array, size_t first, size_t count, uint8_t *bytes,
                    struct feedback *feedback) {
    if (count > 0 && (array->type.kind == 'i' || array->type.kind == 'u')) {
        const char *data = (const char *)array->data + first * array->type.bytes;
        struct spread spread = {INFINITY, -INFINITY};
        loops_for(array->type).include(&spread, data, count);
        loops_for(array->type).narrow(bytes, data, count);
        if (spread.lowest >= 0)
            return true;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        bool negative = false;
        if (!array_integer(array, first + i, &value, &negative) || negative)
            return REFUSE(feedback, "%s: %s is %g; it must be a whole number from 0", array->name,
                          place_phrase(array, first + i).text, array_real(array, first + i));
        bytes[i] = (uint8_t)value;
    }
    return true;
}

/* One pass over an array, on several threads, that finds its spread and may also narrow it. */
struct narrowing {
    const struct array *array;
    uint8_t *bytes; /* receives each value's low byte, or is NULL */
    os_mutex lock;
    struct spread spread;
};

static void narrow_range(void *user, size_t first, size_t end) {
    struct narrowing *pass = user;
    const struct array *array = pass->array;
    struct spread spread = {INFINITY, -INFINITY};
    if (array->type.kind == 'f') {
        for (size_t i = first; i < end; i++) {
            double value = array_real(array, i);
            include(&spread, value);
            if (pass->bytes)
                pass->bytes[i] = (uint8_t)(fabs(value) < 256 ? (int)value : 0);
        }
    } else if (first < end) {
        const char *data = (const char *)array->data + first * array->type.bytes;
        loops_for(array->type).include(&spread, data, end - first);
        if (pass->bytes)
            loops_for(array->type).narrow(pass->bytes + first, data, end - first);
    }
    os_mutex_lock(&pass->lock);
    pass->spread = (struct spread){
        fmin(spread.lowest, pass->spread.lowest), fmax(spread.highest, pass->spread.highest),
        spread.has_zero || pass->spread.has_zero, spread.has_fraction || pass->spread.has_fraction};
    os_mutex_unlock(&pass->lock);
}

/* If the first elements of a byte array already need all eight bits, the rest need no scan. */
static bool starts_with_all_bits(struct narrowing *pass) {
    struct element_type type = pass->array->type;
    if (type.bytes > 1 || type.kind == 'b')
        return false;
    narrow_range(pass, 0, smaller(pass->array->count, 64 * KIB));
    double lowest = pass->spread.lowest, highest = pass->spread.highest;
    return highest > INT8_MAX || lowest < -64 || (lowest < 0 && highest >= 64);
}

static bool holds(bitmill_int_type type, struct spread spread) {
    return !spread.has_fraction && !(type == BITMILL_PM1 && spread.has_zero) &&
           spread.lowest >= int_type_lowest(type) && spread.highest <= int_type_highest(type);
}

static bool refuse_value(const struct array *array, bitmill_int_type type,
                         struct feedback *feedback) {
    struct spread spread = {INFINITY, -INFINITY};
    size_t index = 0;
    for (include(&spread, array_real(array, 0)); holds(type, spread);)
        include(&spread, array_real(array, ++index));
    return REFUSE(feedback, "%s: %s is %.17g; %s holds %s %d %s %d", array->name,
                  place_phrase(array, index).text, array_real(array, index),
                  bitmill_int_type_name(type), type == BITMILL_PM1 ? "only" : "whole numbers from",
                  int_type_lowest(type), type == BITMILL_PM1 ? "and" : "to",
                  int_type_highest(type));
}

static bool choose_type(const struct array *array, struct spread spread, bitmill_int_type *type,
                        struct feedback *feedback) {
    for (size_t i = 0; !*type && i < INT_TYPE_COUNT; i++)
        if (holds(int_type_at(i), spread))
            *type = int_type_at(i);
    if (!*type)
        return REFUSE(feedback,
                      "%s: has values from %.17g to %.17g%s, but exact products take whole numbers "
                      "from 0 to 255 "
                      "or from -128 to 127; pass %s to multiply in fp32",
                      array->name, spread.lowest, spread.highest,
                      spread.has_fraction ? ", not all whole" : "", OPTION_WITH("math", "fma"));
    return holds(*type, spread) || refuse_value(array, *type, feedback);
}

bool narrow_array(struct array *array, bitmill_int_type *type, struct feedback *feedback) {
    struct narrowing pass = {array, .lock = OS_MUTEX_INIT, .spread = {INFINITY, -INFINITY}};
    if (array->type.bytes > 1 && !(pass.bytes = allocate_items(array->count, 1, feedback)))
        return false;
    if (!starts_with_all_bits(&pass))
        parallel_for(array->count, 512 * KIB / array->type.bytes, narrow_range, &pass);
    /* Any byte but 0 is true. */
    if (array->type.kind == 'b' && pass.spread.highest > 1) {
        if (!(pass.bytes = allocate_items(array->count, 1, feedback)))
            return false;
        for (size_t i = 0; i < array->count; i++)
            pass.bytes[i] = ((const uint8_t *)array->data)[i] != 0;
        pass.spread = (struct spread){!pass.spread.has_zero, 1, pass.spread.has_zero};
    }
    if (!choose_type(array, pass.spread, type, feedback)) {
        free(pass.bytes);
        return false;
    }
    if (pass.bytes) {
        array_free(array);
        array->data = pass.bytes;
    }
    array->type = int_type_lowest(*type) < 0 ? SIGNED_TYPE(1) : UNSIGNED_TYPE(1);
    return true;
}
