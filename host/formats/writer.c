#include "writer.h"

#include "npy.h"

#include <inttypes.h>
#include <math.h>

struct writer writer_start(FILE *file, const char *path, struct element_type type,
                           const struct shape *shape) {
    path = path ? path : "";
    struct writer writer = {.file = file, .separator = ' ', .type = type, .shape = *shape};
    if (has_extension(path, ".npy"))
        writer.format = AS_NPY;
    else if (has_extension(path, ".bin") || has_extension(path, ".raw"))
        writer.format = AS_RAW;
    else if (has_extension(path, ".csv"))
        writer.separator = ',';
    else if (has_extension(path, ".tsv"))
        writer.separator = '\t';
    if (writer.format == AS_NPY)
        npy_write_header(file, type, shape);
    return writer;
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
    if (writer->format != AS_TEXT) {
        fwrite(elements, writer->type.bytes, count, writer->file);
        writer->written += count;
        return;
    }
    const struct array piece = {.type = writer->type, .data = (void *)elements};
    size_t width = writer->shape.rank > 1 ? writer->shape.extents[writer->shape.rank - 1] : 1;
    for (size_t i = 0; i < count && !ferror(writer->file); i++) {
        write_number(writer, &piece, i);
        fputc(++writer->written % width ? writer->separator : '\n', writer->file);
    }
}

void writer_finish(struct writer *writer) {
    if (writer->format == AS_NPY && writer->written != shape_count(&writer->shape) &&
        fseek(writer->file, 0, SEEK_SET) == 0) {
        writer->shape.extents[0] = writer->written;
        npy_write_header(writer->file, writer->type, &writer->shape);
    }
}
