/* Writes arrays as .npy, raw bytes, vector files or text. */
#include "writer.h"

#include "format.h"
#include "npy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum writer_format writer_format_for(const char *path) {
    enum file_format format = format_named(path ? path : "");
    if (holds_benchmark_vectors(format))
        return format < FORMAT_FBIN ? AS_VECS : AS_BIN;
    return format == FORMAT_NPY ? AS_NPY : format == FORMAT_RAW ? AS_RAW : AS_TEXT;
}

/* A row is a run of the last axis, or one element of a 1-D array. */
static size_t width_of_rows(const struct shape *shape) {
    return shape->rank > 1 ? shape->extents[shape->rank - 1] : 1;
}

static void write_little_endian(FILE *file, uint32_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; i++)
        fputc((int)(value >> 8 * i & 0xFF), file);
}

static void write_header(struct writer *writer) {
    struct shape leading = writer->shape;
    leading.rank -= leading.rank > 1;
    size_t rows = shape_count(&leading), width = width_of_rows(&writer->shape);
    if (writer->format == AS_NPY) {
        npy_write_header(writer->file, writer->type, &writer->shape);
    } else if (writer->format >= AS_VECS &&
               (width > INT32_MAX || (writer->format == AS_BIN && rows > UINT32_MAX))) {
        snprintf(writer->fault->text, sizeof writer->fault->text, "cannot hold the shape %s",
                 shape_phrase(&writer->shape).text);
    } else if (writer->format == AS_BIN) {
        write_little_endian(writer->file, (uint32_t)rows, 4);
        write_little_endian(writer->file, (uint32_t)width, 4);
    }
}

struct writer writer_start(FILE *file, const char *path, struct element_type type,
                           const struct shape *shape, struct writer_fault *fault) {
    path = path ? path : "";
    struct writer writer = {.file = file,
                            .format = writer_format_for(path),
                            .separator = ' ',
                            .type = type,
                            .shape = *shape,
                            .stored = type_of_vectors(format_named(path)),
                            .fault = fault};
    if (has_extension(path, ".csv"))
        writer.separator = ',';
    else if (has_extension(path, ".tsv"))
        writer.separator = '\t';
    write_header(&writer);
    return writer;
}

/* A float64 is rounded to float32. An integer that the format cannot hold exactly is an error. */
static void write_converted(struct writer *writer, const struct array *piece, size_t index) {
    const struct element_type stored = writer->stored;
    const double value = array_real(piece, index), range = ldexp(1, 8 * (int)stored.bytes);
    const double lowest = stored.kind == 'i' ? -range / 2 : 0;
    bool fits = stored.kind == 'f'
                    ? piece->type.kind == 'f' || (fabs(value) < 0x1p53 && (float)value == value)
                    : value >= lowest && value < lowest + range && value == trunc(value);
    if (!fits) {
        snprintf(writer->fault->text, sizeof writer->fault->text,
                 "holds %s, and element %zu is %.17g", type_phrase(stored).text, writer->written,
                 value);
        return;
    }
    uint32_t bits = 0;
    if (stored.kind == 'f')
        memcpy(&bits, &(float){(float)value}, sizeof bits);
    else
        bits = (uint32_t)(int64_t)value;
    size_t width = width_of_rows(&writer->shape);
    if (writer->format == AS_VECS && writer->written % width == 0)
        write_little_endian(writer->file, (uint32_t)width, 4);
    write_little_endian(writer->file, bits, stored.bytes);
    writer->written++;
}

static void write_number(const struct writer *writer, const struct array *piece, size_t index) {
    uint64_t bits = 0;
    bool negative = false;
    if (writer->type.kind == 'f') {
        /* Enough digits to read the same value back. A NaN's sign depends on the device. */
        double value = array_real(piece, index);
        fprintf(writer->file, "%.*g", writer->type.bytes > 4 ? 17 : 9, isnan(value) ? NAN : value);
        return;
    }
    array_integer(piece, index, &bits, &negative);
    if (writer->hexadecimal)
        fprintf(writer->file, "0x%" PRIX64, bits & UINT64_MAX >> (64 - 8 * writer->type.bytes));
    else
        fprintf(writer->file, "%s%" PRIu64, negative ? "-" : "", negative ? 0 - bits : bits);
}

void writer_append(struct writer *writer, const void *elements, size_t count) {
    if (writer->format == AS_NPY || writer->format == AS_RAW) {
        fwrite(elements, writer->type.bytes, count, writer->file);
        writer->written += count;
        return;
    }
    const struct array piece = {.type = writer->type, .data = (void *)elements};
    size_t width = width_of_rows(&writer->shape);
    for (size_t i = 0; i < count && !ferror(writer->file) && !*writer->fault->text; i++) {
        if (writer->format != AS_TEXT) {
            write_converted(writer, &piece, i);
            continue;
        }
        write_number(writer, &piece, i);
        fputc(++writer->written % width ? writer->separator : '\n', writer->file);
    }
}

void writer_finish(struct writer *writer) {
    if ((writer->format == AS_NPY || writer->format == AS_BIN) &&
        writer->written != shape_count(&writer->shape) && fseek(writer->file, 0, SEEK_SET) == 0) {
        writer->shape.extents[0] = writer->written;
        write_header(writer);
    }
}
