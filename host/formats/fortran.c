/* Transposes a Fortran-order array, tile by tile. */
#include "fortran.h"

#include "os_files.h"
#include "temporary.h"

#include <stdlib.h>
#include <string.h>

/* A tile is large enough that each column is worth one read, and each row is worth one write. Its
 * row size is not a power of two, so that a column's elements use different cache sets. */
#define TILE_ROWS (2 * KIB)
#define TILE_ROW_BYTES (8 * KIB + 64)

struct tile {
    size_t first_row, rows;
    size_t first_column, columns;
};

/* A buffer that serves several nearby reads from one read of the file. */
struct window {
    size_t start, size;
    unsigned char bytes[64 * KIB];
};

static const unsigned char *read_through_window(struct input *input, struct window *window,
                                                size_t at, size_t bytes, size_t read_ahead) {
    if (at < window->start || at + bytes > window->start + window->size) {
        ptrdiff_t got = os_read_at(input->descriptor, window->bytes, bytes + read_ahead, at);
        if (got < (ptrdiff_t)bytes) {
            input_fail(input, "was cut short while it was read");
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

/* Reads a tile into `to`, in C order. */
static bool read_tile(struct input *input, const struct layout *layout, struct tile tile,
                      unsigned char *to) {
    const struct shape *shape = &layout->shape;
    size_t size = layout->type.bytes;
    size_t read_ahead = shape->extents[0] * size < KIB ? 16 * KIB : 0;
    struct window window = {0};
    for (size_t column = 0; column < tile.columns; column++) {
        size_t start = column_start(shape, tile.first_column + column) + tile.first_row;
        const unsigned char *from = read_through_window(
            input, &window, input->position + start * size, tile.rows * size, read_ahead);
        if (!from)
            return false;
        for (size_t row = 0; row < tile.rows; row++)
            memcpy(to + (row * tile.columns + column) * size, from + row * size, size);
    }
    return true;
}

static size_t width_of(const struct layout *layout) {
    return shape_count(&layout->shape) / layout->shape.extents[0];
}

bool fortran_gather(struct input *input, const struct layout *layout, size_t first, size_t count,
                    void *to) {
    size_t width = width_of(layout);
    for (size_t done = 0; done < count;) {
        size_t next = first + done, left = count - done;
        struct tile tile = {.first_row = next / width, .first_column = next % width};
        tile.columns = smaller(width - tile.first_column, left);
        tile.rows = tile.columns == width ? smaller(left / width, TILE_ROWS) : 1;
        if (!read_tile(input, layout, tile, (unsigned char *)to + done * layout->type.bytes))
            return false;
        done += tile.rows * tile.columns;
    }
    return true;
}

static bool write_tile(struct input *input, const struct layout *layout, struct tile tile,
                       const unsigned char *from, int copy) {
    size_t size = layout->type.bytes, width = width_of(layout);
    size_t rows_in_a_write = tile.columns == width ? tile.rows : 1;
    size_t row_bytes = tile.columns * size;
    for (size_t row = 0; row < tile.rows; row += rows_in_a_write) {
        size_t place = (tile.first_row + row) * width + tile.first_column;
        if (!temporary_write(input, copy, from + row * row_bytes, rows_in_a_write * row_bytes,
                             place * size))
            return false;
    }
    return true;
}

static void copy_tiles(struct input *input, const struct layout *layout, unsigned char *buffer,
                       int copy) {
    size_t rows = layout->shape.extents[0], width = width_of(layout);
    struct tile tile = {0};
    for (tile.first_row = 0; tile.first_row < rows; tile.first_row += tile.rows) {
        tile.rows = smaller(rows - tile.first_row, TILE_ROWS);
        for (tile.first_column = 0; tile.first_column < width; tile.first_column += tile.columns) {
            tile.columns = smaller(width - tile.first_column, TILE_ROW_BYTES / layout->type.bytes);
            if (!read_tile(input, layout, tile, buffer) ||
                !write_tile(input, layout, tile, buffer, copy))
                return;
        }
    }
}

bool fortran_rearrange(struct input *input, const struct layout *layout) {
    int copy = temporary_open(input, layout_bytes(layout));
    if (copy < 0)
        return false;
    unsigned char *buffer = malloc(smaller(layout_bytes(layout), TILE_ROWS * TILE_ROW_BYTES));
    if (buffer)
        copy_tiles(input, layout, buffer, copy);
    else
        input_fail(input, "does not fit in memory");
    free(buffer);
    input_replace(input, copy, layout_bytes(layout));
    return input_ok(input);
}
