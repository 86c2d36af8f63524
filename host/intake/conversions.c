#include "conversions.h"

#include "face.h"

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
                     void *space) {
    if (array->type.kind != 'f' && array->type.bytes == bits / 8)
        return (const char *)array->data + first * array->type.bytes;
    uint64_t mask = UINT64_MAX >> (64 - bits);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        bool negative = false;
        if (!array_integer(array, first + i, &word, &negative) ||
            (negative ? ~word > mask >> 1 : word > mask))
            quit(EXIT_USAGE, "%s: %s is %.17g; it must be a whole number that fits in %u bits",
                 array->name, place_phrase(array, first + i).text, array_real(array, first + i),
                 bits);
        if (bits == 32)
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

void convert_to_floats(struct array *array) {
    if (same_type(array->type, FLOAT_TYPE(4)))
        return;
    float *floats = memory_for(array->count, sizeof *floats);
    bool rounded = false;
    for (size_t i = 0; i < array->count; i++) {
        double value = array_real(array, i);
        floats[i] = (float)value;
        if (isinf(floats[i]) && !isinf(value)) {
            free(floats);
            quit(EXIT_USAGE, "%s: %s is %g, which is beyond fp32's range", array->name,
                 place_phrase(array, i).text, value);
        }
        rounded = rounded || is_rounded(array, i, floats[i]);
    }
    if (rounded || (!array->from_text && array->type.kind == 'f' && array->type.bytes > 4))
        note("%s: converted from %s to float32%s", array->name,
             array->from_text ? "text" : type_phrase(array->type).text,
             rounded ? ", which rounds" : "");
    array_free(array);
    array->data = floats;
    array->type = FLOAT_TYPE(4);
}
