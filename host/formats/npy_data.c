/* The data of a .npy file, in bounded memory whatever its order. */
#include "npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool ends_early(struct npy_reader *reader) {
    return input_fail(reader->input, "ends before the %zu elements that its header promises",
                      reader->count);
}

bool npy_open(struct npy_reader *reader, struct input *input) {
    *reader = (struct npy_reader){.input = input};
    struct npy_header *header = &reader->header;
    if (!npy_read_header(input, header))
        return false;
    reader->count = shape_count(&header->shape);
    reader->data_start = input->position;
    unsigned long_axes = 0;
    for (unsigned axis = 0; axis < header->shape.rank; axis++)
        long_axes += header->shape.extents[axis] > 1;
    header->fortran_order &= long_axes > 1 && reader->count > 0;
    if (header->fortran_order && input_make_seekable(input) &&
        input->size - input->position < reader->count * header->type.bytes)
        return ends_early(reader);
    return input_ok(input);
}

/* Serves nearby reads from one read of the file. */
struct window {
    size_t start, size;
    unsigned char bytes[64 * KIB];
};

static const unsigned char *look_at(struct npy_reader *reader, struct window *window, size_t at,
                                    size_t bytes, size_t wanted) {
    if (at < window->start || at + bytes > window->start + window->size) {
        ssize_t got = pread(reader->input->descriptor, window->bytes,
                            smaller(wanted, sizeof window->bytes), (off_t)at);
        if (got < (ssize_t)bytes) {
            ends_early(reader);
            return NULL;
        }
        window->start = at;
        window->size = (size_t)got;
    }
    return window->bytes + (at - window->start);
}

/* Where a column, numbered in C order over all axes but the first, starts in a Fortran array. */
static size_t column_start(const struct shape *shape, size_t column) {
    size_t start = 0;
    for (unsigned axis = shape->rank - 1; axis > 0; axis--) {
        start = start * shape->extents[axis] + column % shape->extents[axis];
        column /= shape->extents[axis];
    }
    return start * shape->extents[0];
}

/* The first axis is the contiguous one, so a block of rows is read column by column. */
static bool gather(struct npy_reader *reader, unsigned char *to, size_t first, size_t rows,
                   size_t columns) {
    const struct shape *shape = &reader->header.shape;
    size_t size = reader->header.type.bytes, width = reader->count / shape->extents[0];
    size_t read_ahead = shape->extents[0] * size < KIB ? 16 * KIB : 0;
    struct window window = {0};
    for (size_t column = 0; column < columns; column++) {
        size_t start = column_start(shape, first % width + column) + first / width;
        for (size_t row = 0; row < rows; row++) {
            const unsigned char *element =
                look_at(reader, &window, reader->data_start + (start + row) * size, size,
                        (rows - row) * size + read_ahead);
            if (!element)
                return false;
            memcpy(to + (row * width + column) * size, element, size);
        }
    }
    return true;
}

static bool read_fortran(struct npy_reader *reader, unsigned char *to, size_t count) {
    size_t size = reader->header.type.bytes,
           width = reader->count / reader->header.shape.extents[0];
    for (size_t done = 0; done < count;) {
        size_t first = reader->done + done, columns = smaller(width - first % width, count - done);
        size_t rows = columns == width ? smaller((count - done) / width, 4 * KIB) : 1;
        if (!gather(reader, to + done * size, first, rows, columns))
            return false;
        done += rows * columns;
    }
    return true;
}

static void swap_bytes(unsigned char *elements, size_t count, size_t size) {
    for (; count > 0; count--, elements += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char byte = elements[low];
            elements[low] = elements[high];
            elements[high] = byte;
        }
    }
}

bool npy_read(struct npy_reader *reader, void *to, size_t count) {
    struct input *input = reader->input;
    size_t size = reader->header.type.bytes;
    if (reader->header.fortran_order ? !read_fortran(reader, to, count)
                                     : input_read(input, to, count * size) < count * size)
        return ends_early(reader);
    if (reader->header.swapped)
        swap_bytes(to, count, size);
    reader->done += count;
    if (reader->done == reader->count && input->size == UNKNOWN_SIZE &&
        input_read(input, &(char){0}, 1) > 0)
        return input_fail(
            input, "goes on after the array that its header promises; save one array to a file");
    return input_ok(input);
}

bool npy_load(struct input *input, struct array *array) {
    /* A pipe is measured first, so that its header cannot ask for memory that it does not fill. */
    struct npy_reader reader;
    if (!input_make_seekable(input) || !npy_open(&reader, input))
        return false;
    const struct npy_header *header = &reader.header;
    *array = (struct array){input->name, header->type, header->shape, .count = reader.count};
    size_t bytes = reader.count * header->type.bytes;
    if (bytes >= MIB && !header->swapped && !header->fortran_order && reader.data_start % 16 == 0) {
        char *mapping = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
        if (mapping == MAP_FAILED)
            return input_fail(input, "cannot be mapped into memory: %s", strerror(errno));
        array->data = mapping + reader.data_start;
        array->mapped_bytes = input->size;
        array->mapped_lead = reader.data_start;
        return true;
    }
    array->data = malloc(bytes + 1);
    if (!array->data)
        return input_fail(input, "does not fit in memory");
    if (!npy_read(&reader, array->data, reader.count))
        array_free(array);
    return input_ok(input);
}
