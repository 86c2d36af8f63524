#include "vectors.h"

#include "conversions.h"
#include "face.h"

#include <float.h>
#include <math.h>

/* Beyond it a dot product or a squared distance could overflow; see docs/operations.md. */
#define LARGEST_MAGNITUDE 0x1p55

struct element_type type_of_element(bitmill_element element) {
    switch (element) {
    case BITMILL_ELEMENT_FLOAT16:
        return FLOAT_TYPE(2);
    case BITMILL_ELEMENT_INT8:
        return SIGNED_TYPE(1);
    case BITMILL_ELEMENT_UINT8:
        return UNSIGNED_TYPE(1);
    default:
        return FLOAT_TYPE(4);
    }
}

static void take_as(struct collection *collection, bitmill_element element) {
    struct array *array = &collection->array;
    if (element == BITMILL_ELEMENT_FLOAT32)
        convert_to_floats(array);
    collection->element = element;
    collection->data = array->data;
    collection->row_bytes = collection->width * array->type.bytes;
}

void take_as_vectors(struct collection *collection, bitmill_metric metric) {
    if (!is_array(collection) && collection->rows == 0)
        quit(EXIT_USAGE, "%s: holds no vectors", collection->name);
    if (!is_array(collection))
        quit(EXIT_USAGE, "%s is %s, which holds bits, but %s compares vectors of numbers",
             collection->name, encoding_name(collection->encoding), bitmill_metric_name(metric));
    if (collection->width > BITMILL_MAX_DIMENSIONS)
        quit(EXIT_USAGE, "%s: has %zu dimensions; search takes at most %d", collection->name,
             collection->width, BITMILL_MAX_DIMENSIONS);
    bitmill_element element = BITMILL_ELEMENT_UINT8;
    while (element > BITMILL_ELEMENT_FLOAT32 &&
           !same_type(collection->array.type, type_of_element(element)))
        element--;
    collection->encoding = VECTORS;
    take_as(collection, element);
}

void require_same_dimensions(const struct collection *leader, struct collection *other) {
    if (other->width == 0) { /* an empty array of one axis */
        other->width = leader->width;
        take_as(other, other->element);
    }
    if (other->width != leader->width)
        quit(EXIT_USAGE, "%s has %zu dimensions, but %s has %zu", leader->name, leader->width,
             other->name, other->width);
}

void require_same_element(const struct collection *leader, struct collection *other) {
    if (leader->element == BITMILL_ELEMENT_FLOAT32)
        take_as(other, BITMILL_ELEMENT_FLOAT32);
    if (other->element != leader->element && other->rows > 0)
        quit(EXIT_USAGE, "%s holds %s, which %s's %s may not fit; convert them first", leader->name,
             type_phrase(leader->array.type).text, other->name,
             type_phrase(other->array.type).text);
}

void blame_bad_value(const struct collection *collection, bitmill_metric metric) {
    const struct array *array = &collection->array;
    double largest = metric == BITMILL_COSINE ? FLT_MAX : LARGEST_MAGNITUDE;
    for (size_t i = 0; collection->encoding == VECTORS && i < array->count; i++) {
        double value = array_real(array, i);
        if (!isfinite(value))
            quit(EXIT_USAGE, "%s: row %zu, column %zu is %s; a vector must be finite",
                 collection->name, i / collection->width, i % collection->width,
                 isnan(value) ? "NaN" : "infinite");
        if (fabs(value) > largest)
            quit(EXIT_USAGE, "%s: row %zu, column %zu is %g; above %.2g, %s could overflow",
                 collection->name, i / collection->width, i % collection->width, value, largest,
                 bitmill_metric_name(metric));
    }
}
