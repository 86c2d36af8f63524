#include "narrowing.h"

#include "conversions.h"
#include "face.h"
#include "int_types.h"

#include <math.h>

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

/* Most large arrays are bytes already, and for those it is enough to see which values occur. */
static struct spread spread_of(const struct array *array) {
    uint8_t distinct[256];
    struct array values = *array;
    if (array->type.bytes == 1) {
        bool occurs[256] = {false};
        for (size_t i = 0; i < array->count; i++)
            occurs[((const uint8_t *)array->data)[i]] = true;
        values = (struct array){.type = array->type, .data = distinct};
        for (unsigned byte = 0; byte < 256; byte++)
            if (occurs[byte])
                distinct[values.count++] = (uint8_t)byte;
    }
    struct spread spread = {INFINITY, -INFINITY};
    for (size_t i = 0; i < values.count; i++)
        include(&spread, array_real(&values, i));
    return spread;
}

static bool holds(bitmill_int_type type, struct spread spread) {
    return !spread.has_fraction && !(type == BITMILL_PM1 && spread.has_zero) &&
           spread.lowest >= int_type_lowest(type) && spread.highest <= int_type_highest(type);
}

static _Noreturn void refuse_value(const struct array *array, bitmill_int_type type) {
    struct spread spread = {INFINITY, -INFINITY};
    size_t index = 0;
    for (include(&spread, array_real(array, 0)); holds(type, spread);)
        include(&spread, array_real(array, ++index));
    quit(EXIT_USAGE, "%s: %s is %.17g; %s holds %s %d %s %d", array->name,
         place_phrase(array, index).text, array_real(array, index), bitmill_int_type_name(type),
         type == BITMILL_PM1 ? "only" : "whole numbers from", int_type_lowest(type),
         type == BITMILL_PM1 ? "and" : "to", int_type_highest(type));
}

static bitmill_int_type narrowest_type(const struct array *array, struct spread spread) {
    for (size_t i = 0; i < INT_TYPE_COUNT; i++)
        if (holds(int_type_at(i), spread))
            return int_type_at(i);
    quit(
        EXIT_USAGE,
        "%s: has values from %.17g to %.17g%s, but exact products take whole numbers from 0 to 255 "
        "or from -128 to 127; pass --math fma to multiply in fp32",
        array->name, spread.lowest, spread.highest, spread.has_fraction ? ", not all whole" : "");
}

bitmill_int_type narrow_array(struct array *array, bitmill_int_type type) {
    struct spread spread = spread_of(array);
    if (!type)
        type = narrowest_type(array, spread);
    if (!holds(type, spread))
        refuse_value(array, type);
    /* Any byte but 0 is true, so booleans are rewritten too. */
    if (array->type.bytes > 1 || array->type.kind == 'b') {
        uint8_t *bytes = memory_for(array->count, 1);
        for (size_t i = 0; i < array->count; i++)
            bytes[i] = (uint8_t)(int)array_real(array, i);
        array_free(array);
        array->data = bytes;
    }
    array->type = int_type_lowest(type) < 0 ? SIGNED_TYPE(1) : UNSIGNED_TYPE(1);
    return type;
}
