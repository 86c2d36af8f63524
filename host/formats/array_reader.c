/* Reads an array's elements, converts their order, and checks that the file has the right
 * length. */
#include "array_reader.h"

#include "fortran.h"
#include "spool.h"
#include "temporary.h"

#include <string.h>

/* With fewer bytes per read, gathering a Fortran array spends most of its time on system calls. */
#define FEWEST_BYTES_IN_A_GATHER 256

static bool ends_early(struct array_reader *reader) {
    return input_fail(
        reader->input,
        "ends before the %zu elements that its header promises: the file is cut short",
        reader->count);
}

static bool refuse_trailing_data(struct input *input) {
    return input_fail(input,
                      "goes on after the array that its header promises; save one array to a file");
}

/* For a stream, trailing data and a wrong checksum can be detected only at the end. */
static bool check_end(struct array_reader *reader) {
    struct input *input = reader->input;
    if (input->size != UNKNOWN_SIZE)
        return input_ok(input);
    if (!input_skip(input, reader->layout.bytes_after))
        return input_fail(input, "ends before the last of its arrays: the file is cut short");
    reader->layout.bytes_after = 0;
    return input_skip(input, 1) ? refuse_trailing_data(input) : input_ok(input);
}

bool array_reader_start(struct array_reader *reader, struct input *input,
                        const struct layout *layout) {
    *reader = (struct array_reader){input, *layout, .count = shape_count(&layout->shape)};
    unsigned long_axes = 0;
    for (unsigned axis = 0; axis < layout->shape.rank; axis++)
        long_axes += layout->shape.extents[axis] > 1;
    reader->layout.fortran_order &= long_axes > 1 && reader->count > 0;
    if (!check_layout(input, layout))
        return false;
    bool is_all_in_head = !input->decoder && input->head_bytes < sizeof input->head;
    return !is_all_in_head || layout_bytes(layout) <= input->head_bytes - input->position ||
           ends_early(reader);
}

static bool make_seekable(struct array_reader *reader) {
    struct input *input = reader->input;
    size_t bytes = layout_bytes(&reader->layout);
    if (!input_make_seekable_up_to(input, bytes))
        return false;
    if (input->size - input->position < bytes)
        return ends_early(reader);
    return input->size - input->position == bytes || refuse_trailing_data(input);
}

static bool put_in_c_order(struct array_reader *reader) {
    reader->layout.fortran_order = false;
    return make_seekable(reader) && fortran_rearrange(reader->input, &reader->layout);
}

/* Whether pieces of `count` elements would each get only a little of every column. */
static bool is_too_wide_to_gather(const struct array_reader *reader, size_t count) {
    size_t rows = count / (reader->count / reader->layout.shape.extents[0]);
    return count < reader->count && rows * reader->layout.type.bytes < FEWEST_BYTES_IN_A_GATHER;
}

bool array_reader_read(struct array_reader *reader, void *to, size_t count) {
    struct input *input = reader->input;
    const struct layout *layout = &reader->layout;
    size_t size = layout->type.bytes;
    if (layout->fortran_order && reader->done == 0 &&
        !(is_too_wide_to_gather(reader, count) ? put_in_c_order(reader) : make_seekable(reader)))
        return false;
    if (layout->fortran_order ? !fortran_gather(input, layout, reader->done, count, to)
                              : input_read(input, to, count * size) < count * size)
        return ends_early(reader);
    if (layout->swapped)
        swap_bytes(to, count, size);
    reader->done += count;
    return reader->done == reader->count ? check_end(reader) : input_ok(input);
}

/* Widens in place, so it must work backwards from the last element. */
static void widen_bfloat16(unsigned char *elements, size_t count) {
    while (count-- > 0) {
        uint16_t half = 0;
        memcpy(&half, elements + count * sizeof half, sizeof half);
        uint32_t whole = (uint32_t)half << 16;
        memcpy(elements + count * sizeof whole, &whole, sizeof whole);
    }
}

static bool load_converted(struct array_reader *reader, struct array *array) {
    size_t size = array->type.bytes;
    size_t most = reader->layout.fortran_order ? reader->count : SPOOL_PIECE_BYTES / size;
    struct spool spool = spool_for(reader->input, reader->count * size);
    do {
        size_t count = smaller(most, reader->count - reader->done);
        void *to = spool_extend(&spool, count * size);
        if (!to || !array_reader_read(reader, to, count))
            break;
        if (reader->layout.is_bfloat16)
            widen_bfloat16(to, count);
    } while (reader->done < reader->count);
    return spool_finish(&spool, array);
}

bool array_reader_load(struct array_reader *reader, struct array *array) {
    const struct layout *layout = &reader->layout;
    *array = (struct array){.name = reader->input->name,
                            .type = layout->is_bfloat16 ? FLOAT_TYPE(4) : layout->type,
                            .shape = layout->shape,
                            .count = reader->count};
    size_t bytes = layout_bytes(layout);
    if (layout->fortran_order && bytes > MOST_SPOOLED_IN_MEMORY && !put_in_c_order(reader))
        return false;
    if (layout->swapped || layout->fortran_order || layout->is_bfloat16)
        return load_converted(reader, array);
    return take_bytes(reader->input, bytes, array) < bytes ? ends_early(reader) : check_end(reader);
}
