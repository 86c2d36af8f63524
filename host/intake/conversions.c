#include "conversions.h"

#include "int_types.h"
#include "os_memory.h"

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

const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space, struct feedback *feedback) {
    if (array->type.kind != 'f' && array->type.bytes == bits / 8)
        return (const char *)array->data + first * array->type.bytes;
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

/* Text has no binary type to lose, and few of its fractions are exact in any. What counts there is
 * a whole number that changes, or a small one that vanishes. */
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

/* Enough about some values to tell which types hold them. */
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

/* Most large arrays are bytes already, and for those it is enough to see which values occur. The
 * values so far may need all eight bits, and then the rest can make no difference. */
static struct spread spread_of_bytes(const struct array *array) {
    const size_t piece = 64 * KIB;
    const double half_range = array->type.kind == 'i' ? 64 : 128;
    struct spread spread = {INFINITY, -INFINITY};
    bool occurs[256] = {false}, needs_all_bits = false;
    for (size_t first = 0; first < array->count && !needs_all_bits; first += piece) {
        for (size_t i = first, end = smaller(first + piece, array->count); i < end; i++)
            occurs[((const uint8_t *)array->data)[i]] = true;
        for (unsigned byte = 0; byte < 256; byte++)
            if (occurs[byte])
                include(&spread, array_real(&(struct array){.type = array->type,
                                                            .data = &(uint8_t){(uint8_t)byte}},
                                            0));
        needs_all_bits = (spread.lowest < -half_range || spread.highest >= half_range) &&
                         (spread.lowest < 0 || spread.highest > INT8_MAX);
    }
    return spread;
}

static struct spread spread_of(const struct array *array) {
    if (array->type.bytes == 1)
        return spread_of_bytes(array);
    struct spread spread = {INFINITY, -INFINITY};
    for (size_t i = 0; i < array->count; i++)
        include(&spread, array_real(array, i));
    return spread;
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

bool narrow_array(struct array *array, bitmill_int_type *type, struct feedback *feedback) {
    struct spread spread = spread_of(array);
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
    if (!holds(*type, spread))
        return refuse_value(array, *type, feedback);
    /* Any byte but 0 is true, so booleans are rewritten too. */
    if (array->type.bytes > 1 || array->type.kind == 'b') {
        uint8_t *bytes = allocate_items(array->count, 1, feedback);
        if (!bytes)
            return false;
        for (size_t i = 0; i < array->count; i++)
            bytes[i] = (uint8_t)(int)array_real(array, i);
        array_free(array);
        array->data = bytes;
    }
    array->type = int_type_lowest(*type) < 0 ? SIGNED_TYPE(1) : UNSIGNED_TYPE(1);
    return true;
}
