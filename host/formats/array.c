/* Reads single elements of an array of any type, and names types and shapes for messages. */
#include "array.h"

#include "os_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

size_t shape_count(const struct shape *shape) {
    size_t count = 1;
    for (unsigned axis = 0; axis < shape->rank; axis++)
        count = size_product(count, shape->extents[axis]);
    return count;
}

void array_free(struct array *array) {
    if (array->mapped_bytes)
        os_unmap(array->data, array->mapped_bytes);
    else if (!array->is_borrowed)
        free(array->data);
    array->data = NULL;
    array->is_borrowed = false;
    array->mapped_bytes = 0;
}

#define ELEMENT(type) ((const type *)array->data)[index]

static uint64_t unsigned_element(const struct array *array, size_t index) {
    unsigned bytes = array->type.bytes;
    if (array->type.kind == 'b')
        return ELEMENT(uint8_t) != 0;
    return bytes == 1   ? ELEMENT(uint8_t)
           : bytes == 2 ? ELEMENT(uint16_t)
           : bytes == 4 ? ELEMENT(uint32_t)
                        : ELEMENT(uint64_t);
}

static int64_t signed_element(const struct array *array, size_t index) {
    uint64_t sign = (uint64_t)1 << (8 * array->type.bytes - 1);
    return (int64_t)((unsigned_element(array, index) ^ sign) - sign);
}

static double from_half(unsigned half) {
    unsigned exponent = half >> 10 & 31, fraction = half & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, (int)exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

double array_real(const struct array *array, size_t index) {
    unsigned bytes = array->type.bytes;
    if (array->type.kind == 'i')
        return (double)signed_element(array, index);
    if (array->type.kind != 'f')
        return (double)unsigned_element(array, index);
    return bytes == 2   ? from_half(ELEMENT(uint16_t))
           : bytes == 4 ? ELEMENT(float)
           : bytes == 8 ? ELEMENT(double)
                        : (double)ELEMENT(long double);
}

bool array_integer(const struct array *array, size_t index, uint64_t *bits, bool *negative) {
    if (array->type.kind != 'f') {
        bool is_signed = array->type.kind == 'i';
        *bits = is_signed ? (uint64_t)signed_element(array, index) : unsigned_element(array, index);
        *negative = is_signed && (int64_t)*bits < 0;
        return true;
    }
    /* From 2^53 on, a float may already be the rounding of some other integer. */
    double value = array_real(array, index);
    if (!(fabs(value) < 0x1p53) || value != trunc(value))
        return false;
    *bits = (uint64_t)(int64_t)value;
    *negative = value < 0;
    return true;
}

struct phrase type_phrase(struct element_type type) {
    struct phrase phrase = {"bool"};
    if (type.kind != 'b')
        snprintf(phrase.text, sizeof phrase.text, "%s%u",
                 type.kind == 'f'   ? "float"
                 : type.kind == 'i' ? "int"
                                    : "uint",
                 8 * type.bytes);
    return phrase;
}

struct phrase shape_phrase(const struct shape *shape) {
    struct phrase phrase = {"("};
    size_t used = 1;
    unsigned axis = 0;
    for (; axis < shape->rank && used + 32 < sizeof phrase.text; axis++)
        used += (size_t)snprintf(phrase.text + used, 24, "%s%zu", axis ? ", " : "",
                                 shape->extents[axis]);
    snprintf(phrase.text + used, 8, "%s)", axis < shape->rank ? ", ..." : axis == 1 ? "," : "");
    return phrase;
}
