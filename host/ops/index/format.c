#include "format.h"

#include "search/metrics.h"

#include <math.h>

size_t row_bytes_of(const struct row_format *format) {
    if (holds_vectors(format))
        return format->length * element_bytes(format->element);
    return divide_up(format->length, 8);
}

unsigned last_byte_mask(const struct row_format *format) {
    size_t unused = holds_vectors(format) ? 0 : round_up(format->length, 8) - format->length;
    return (format->high_bit_first ? 255U << unused : 255U >> unused) & 255;
}

static bool check_bits(const bitmill_index_args *args, bitmill_error *error) {
    if (args->dimensions || args->code_bits)
        return REJECT(error, "dimensions is %zu and code_bits is %zu; both need an element",
                      args->dimensions, args->code_bits);
    if (args->bits < 1 || args->bits > BITMILL_MAX_SEARCH_BITS)
        return REJECT(error, "bits is %zu; it must be 1 to %d", args->bits,
                      BITMILL_MAX_SEARCH_BITS);
    return true;
}

static bool check_dimensions(const bitmill_index_args *args, bitmill_error *error) {
    if (!element_bytes(args->element))
        return REJECT(error, "element is %d; it must be a bitmill_element", args->element);
    if (args->bits)
        return REJECT(error, "bits is %zu; vectors have dimensions in its place", args->bits);
    if (args->dimensions < 1 || args->dimensions > BITMILL_MAX_DIMENSIONS)
        return REJECT(error, "dimensions is %zu; it must be 1 to %d", args->dimensions,
                      BITMILL_MAX_DIMENSIONS);
    if (args->code_bits != 0 && args->code_bits != 1 && args->code_bits != 8)
        return REJECT(error, "code_bits is %zu; it must be 8 or 1", args->code_bits);
    return true;
}

bool format_from_args(const bitmill_index_args *args, struct row_format *format,
                      bitmill_error *error) {
    *format = (struct row_format){.element = args->element, .metric = args->metric};
    if (holds_vectors(format)) {
        format->length = args->dimensions;
        format->code_bits = args->code_bits ? args->code_bits : 8;
        return check_dimensions(args, error) && metric_for(args->metric, format, error);
    }
    format->length = args->bits;
    format->high_bit_first = args->high_bit_first;
    return check_bits(args, error) && metric_for(args->metric, format, error);
}

bool validate_offset(const struct row_format *format, const double *offset, bitmill_error *error) {
    if (offset && (format->metric != BITMILL_L2 || format->element != BITMILL_ELEMENT_FLOAT32))
        return REJECT(error, "offset is set, but only float32 rows under l2 can have one");
    for (size_t i = 0; offset && i < format->length; i++)
        if (!isfinite(offset[i]))
            return REJECT(error, "offset[%zu] is %g; it must be finite", i, offset[i]);
    return true;
}

bool validate_offset_of_rows(const struct index_facts *facts, const double *offset,
                             bitmill_error *error) {
    if (!facts->offset && facts->next_row == 0)
        return validate_offset(&facts->format, offset, error);
    bool is_equal = !facts->offset == !offset;
    for (size_t i = 0; is_equal && offset && i < facts->format.length; i++)
        is_equal = offset[i] == facts->offset[i];
    return is_equal ||
           REJECT(error, "the new rows must have the same offset as the index, which has %s",
                  !facts->offset ? "none"
                  : offset       ? "another"
                                 : "one");
}

void describe_format(const struct row_format *format, bitmill_index_info *info) {
    info->row_bytes = row_bytes_of(format);
    info->metric = format->metric;
    info->element = format->element;
    info->bits = holds_vectors(format) ? 0 : format->length;
    info->dimensions = holds_vectors(format) ? format->length : 0;
    info->code_bits = format->code_bits;
    info->high_bit_first = format->high_bit_first;
}

bool validate_rows(struct job *job, const struct row_format *format, const char *name,
                   bitmill_input input, size_t count, const char *pitch_name, size_t *pitch) {
    size_t row_bytes = row_bytes_of(format);
    if (*pitch == 0)
        *pitch = row_bytes;
    if (*pitch < row_bytes)
        return REJECT(&job->error, "%s is %zu; %zu %s need at least %zu", pitch_name, *pitch,
                      format->length, holds_vectors(format) ? "dimensions" : "bits", row_bytes);
    job->blocking = true;
    return job_check_operand(job, name, input, rows_extent(format, count, *pitch), 1);
}
