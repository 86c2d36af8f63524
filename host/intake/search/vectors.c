/* Checks and converts arrays that are searched as vectors. */
#include "vectors.h"

#include "conversions.h"
#include "offset.h"

#include <float.h>
#include <math.h>

/* Above this magnitude, a dot product or a squared distance could overflow. */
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

/* float32 for a type that the library does not take. */
static bitmill_element element_for(struct element_type type) {
    bitmill_element element = BITMILL_ELEMENT_UINT8;
    while (element > BITMILL_ELEMENT_FLOAT32 && !same_type(type, type_of_element(element)))
        element--;
    return element;
}

static bool check_dimensions(const struct collection *database, struct collection *side,
                             struct feedback *feedback) {
    if (!is_array(side) && side->rows == 0)
        return REFUSE(feedback, "%s: holds no vectors", side->name);
    if (!is_array(side))
        return REFUSE(feedback, "%s is %s, which holds bits, but %s compares vectors of numbers",
                      side->name, encoding_name(side->encoding),
                      bitmill_metric_name(database->metric));
    if (side->width > BITMILL_MAX_DIMENSIONS)
        return REFUSE(feedback, "%s: has %zu dimensions; search takes at most %d", side->name,
                      side->width, BITMILL_MAX_DIMENSIONS);
    if (side->width == 0) /* an empty array of one axis */
        side->width = larger(database->width, 1);
    return side->width == database->width ||
           REFUSE(feedback, "%s has %zu dimensions, but %s has %zu", database->name,
                  database->width, side->name, side->width);
}

bool take_as_vectors(const struct collection *database, struct collection *side, bool is_stored,
                     struct feedback *feedback) {
    if (!check_dimensions(database, side, feedback))
        return false;
    bitmill_element element = element_for(side->array.type);
    if (database->offset || (is_stored && database->element == BITMILL_ELEMENT_FLOAT32))
        element = BITMILL_ELEMENT_FLOAT32;
    if (is_stored && element != database->element && side->rows > 0)
        return REFUSE(feedback, "%s holds %s, which %s's %s may not fit; convert them first",
                      database->name, type_phrase(database->array.type).text, side->name,
                      type_phrase(side->array.type).text);
    bool are_first_rows = side == database || (is_stored && database->next_row == 0);
    side->offset = database->offset;
    if (are_first_rows && !side->offset && database->metric == BITMILL_L2 &&
        !choose_offset(side, feedback))
        return false;
    if (element == BITMILL_ELEMENT_FLOAT32 &&
        !convert_to_differences(&side->array, side->offset, side->width, feedback))
        return false;
    side->encoding = VECTORS;
    side->element = element;
    side->data = side->array.data;
    side->row_bytes = side->width * side->array.type.bytes;
    return true;
}

bool check_values(const struct collection *side, bitmill_metric metric, struct feedback *feedback) {
    const struct array *array = &side->array;
    double largest = metric == BITMILL_COSINE ? FLT_MAX : LARGEST_MAGNITUDE;
    for (size_t i = 0; side->encoding == VECTORS && i < array->count; i++) {
        double value = array_real(array, i);
        if (!isfinite(value))
            return REFUSE(feedback, "%s: row %zu, column %zu is %s; a vector must be finite",
                          side->name, i / side->width, i % side->width,
                          isnan(value) ? "NaN" : "infinite");
        if (fabs(value) > largest)
            return REFUSE(feedback, "%s: row %zu, column %zu is %g; above %.2g, %s could overflow",
                          side->name, i / side->width, i % side->width, value, largest,
                          bitmill_metric_name(metric));
    }
    return true;
}
