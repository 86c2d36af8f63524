#include "elements.h"

#include <string.h>

static float from_half(uint16_t half) {
    enum {
        SMALLEST_NORMAL = 0x0400,
        INFINITE = 0x7C00
    };
    uint32_t magnitude = half & 0x7FFFU;
    /* The fraction moves up by 13 bits, and the exponent's bias from 15 to 127. */
    uint32_t bias = magnitude >= INFINITE ? 255 - 31 : 127 - 15;
    uint32_t bits = (magnitude << 13) + (bias << 23);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    value = magnitude < SMALLEST_NORMAL ? (float)(int32_t)magnitude * 0x1p-24F : value;
    return half & 0x8000 ? -value : value;
}

size_t load_strip(const struct host_vectors *vectors, size_t row, size_t first, float *to) {
    bitmill_element element = vectors->format.element;
    const char *from = vectors->at + row * vectors->pitch + first * element_bytes(element);
    size_t count = smaller(vectors->format.length - first, STRIP);
    if (element == BITMILL_ELEMENT_FLOAT32) {
        memcpy(to, from, count * sizeof *to);
    } else if (element == BITMILL_ELEMENT_FLOAT16) {
        uint16_t halves[STRIP];
        memcpy(halves, from, count * sizeof *halves);
        for (size_t i = 0; i < count; i++)
            to[i] = from_half(halves[i]);
    } else if (element == BITMILL_ELEMENT_INT8) {
        for (size_t i = 0; i < count; i++)
            to[i] = ((const int8_t *)from)[i];
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
    }
    while (count % LANES != 0)
        to[count++] = 0;
    return count;
}

size_t load_scaled_strip(const struct host_vectors *vectors, size_t row, struct scale scale,
                         size_t first, float *to) {
    size_t count = load_strip(vectors, row, first, to);
    if (vectors->format.metric == BITMILL_COSINE)
        for (size_t i = 0; i < count; i++)
            to[i] = to[i] * scale.power * scale.factor;
    return count;
}

double vector_norm(const struct host_vectors *vectors, size_t row) {
    double sums[LANES] = {0};
    float strip[STRIP];
    for (size_t first = 0; first < vectors->format.length; first += STRIP) {
        size_t count = load_strip(vectors, row, first, strip);
        for (const float *step = strip; step < strip + count; step += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += (double)step[lane] * step[lane];
    }
    return __builtin_sqrt(ADD_LANES(sums));
}

struct scale scale_of(const struct host_vectors *vectors, size_t row) {
    if (vectors->format.metric != BITMILL_COSINE)
        return (struct scale){.power = 1, .factor = 1};
    double norm = vector_norm(vectors, row);
    /* The inverse of a norm can lie beyond what fp32 holds. */
    double power = 1;
    if (norm < 0x1p-64)
        power = 0x1p64;
    else if (norm > 0x1p64)
        power = 0x1p-64;
    return (struct scale){.power = (float)power,
                          .factor = norm == 0 ? 0 : (float)(1 / (norm * power))};
}

size_t vector_grain(const struct row_format *format) {
    return larger(128 * KIB / larger(format->length, 16), 1);
}

size_t vectors_between_polls(const struct row_format *format) {
    return 256 * vector_grain(format);
}
