/* Reads .fvecs-style and .fbin-style files, and big-ann's ground truth. */
#include "vector_files.h"

#include "choice_of_array.h"
#include "little_endian.h"
#include "os_files.h"
#include "spool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_BYTES ((size_t)4)

struct vecs {
    struct input *input;
    size_t width, element_bytes, row_bytes;
    size_t record_bytes; /* a row, and the width before it */
    size_t rows;         /* so far */
};

static bool ends_inside_row(const struct vecs *vecs, size_t row) {
    return input_fail(vecs->input,
                      "ends inside row %zu, if every row has the first one's %zu elements: the "
                      "file is cut short, or its extension names the wrong type",
                      row, vecs->width);
}

static bool check_first_row(const struct vecs *vecs, size_t longest_row) {
    struct input *input = vecs->input;
    if (input->head_bytes < LENGTH_BYTES) {
        input_skip(input, LENGTH_BYTES); /* this reports damaged gzip data, if that is the cause */
        return input_fail(input, "is too short to say how long its rows are");
    }
    if (vecs->width == 0 || vecs->width > VECS_LONGEST_ROW)
        return input_fail(input,
                          "does not start with the length of a row, as its extension implies: "
                          "that would be %zu elements, and must be from 1 to %zu",
                          vecs->width, VECS_LONGEST_ROW);
    if (input->size != UNKNOWN_SIZE && input->size % vecs->record_bytes != 0)
        return ends_inside_row(vecs, input->size / vecs->record_bytes);
    return check_row_length(input, vecs->width, longest_row);
}

static bool copy_rows(struct vecs *vecs, const unsigned char *records, size_t count,
                      unsigned char *to) {
    for (size_t row = 0; row < count; row++, vecs->rows++) {
        const unsigned char *record = records + row * vecs->record_bytes;
        if (little_u32(record) != vecs->width)
            return input_fail(vecs->input,
                              "row %zu has %zu elements, but row 0 has %zu; all must have one "
                              "length, and the type that the extension names",
                              vecs->rows, little_u32(record), vecs->width);
        memcpy(to + row * vecs->row_bytes, record + LENGTH_BYTES, vecs->row_bytes);
    }
    if (HOST_IS_BIG_ENDIAN)
        swap_bytes(to, count * vecs->width, vecs->element_bytes);
    return true;
}

static void spool_rows(struct vecs *vecs, struct spool *spool) {
    size_t piece_bytes = round_up(256 * KIB, vecs->record_bytes);
    unsigned char *records = malloc(piece_bytes);
    if (!records) {
        input_fail(vecs->input, "does not fit in memory");
        return;
    }
    for (size_t got = piece_bytes; got == piece_bytes && input_ok(vecs->input);) {
        got = input_read(vecs->input, records, piece_bytes);
        size_t count = got / vecs->record_bytes;
        unsigned char *to = spool_extend(spool, count * vecs->row_bytes);
        if (to && copy_rows(vecs, records, count, to) && got % vecs->record_bytes != 0)
            ends_inside_row(vecs, vecs->rows);
    }
    free(records);
}

bool vecs_load(struct input *input, struct element_type type, size_t longest_row,
               struct array *array) {
    size_t width = little_u32(input->head);
    struct vecs vecs = {.input = input,
                        .width = width,
                        .element_bytes = type.bytes,
                        .row_bytes = width * type.bytes,
                        .record_bytes = LENGTH_BYTES + width * type.bytes};
    if (!check_first_row(&vecs, longest_row))
        return false;
    size_t expected_rows = input->size == UNKNOWN_SIZE ? 0 : input->size / vecs.record_bytes;
    struct spool spool = spool_for(input, expected_rows * vecs.row_bytes);
    spool_rows(&vecs, &spool);
    *array = (struct array){.name = input->name,
                            .type = type,
                            .shape = {.rank = 2, .extents = {vecs.rows, vecs.width}},
                            .count = vecs.rows * vecs.width};
    return spool_finish(&spool, array);
}

bool bin_read_header(struct input *input, struct element_type type, struct layout *layout) {
    unsigned char header[2 * LENGTH_BYTES];
    if (input_read(input, header, sizeof header) < sizeof header)
        return input_fail(input, "is too short to say how many rows it has, and how long they are");
    *layout = (struct layout){
        .type = type,
        .shape = {.rank = 2, .extents = {little_u32(header), little_u32(header + LENGTH_BYTES)}},
        .swapped = HOST_IS_BIG_ENDIAN && type.bytes > 1};
    return true;
}

bool is_ground_truth(const struct input *input) {
    size_t k = little_u32(input->head + LENGTH_BYTES);
    size_t count = size_product(little_u32(input->head), k), half = size_product(count, 4);
    unsigned char bytes[4 * KIB];
    size_t sampled = smaller(half, sizeof bytes);
    if (input->size == UNKNOWN_SIZE || count == 0 ||
        input->size != size_sum(2 * LENGTH_BYTES, size_product(half, 2)) ||
        os_read_at(input->descriptor, bytes, sampled, 2 * LENGTH_BYTES + half) !=
            (ptrdiff_t)sampled)
        return false;
    /* The size would fit 64-bit integers too, but their halves are subnormal as floats. */
    bool rises = true, falls = true;
    float previous = 0, distance = 0;
    for (size_t i = 0; i < sampled / 4; i++) {
        memcpy(&distance, &(uint32_t){(uint32_t)little_u32(bytes + 4 * i)}, sizeof distance);
        if (isnan(distance) || fpclassify(distance) == FP_SUBNORMAL)
            return false;
        rises &= i % k == 0 || distance >= previous;
        falls &= i % k == 0 || distance <= previous;
        previous = distance;
    }
    return rises || falls;
}

bool ground_truth_find(struct input *input, const char *name, struct layout *layout) {
    struct choice_of_array choice = {.wanted = name ? name : "indices"};
    offer_array(&choice, "indices", strlen("indices"));
    bool wants_distances = offer_array(&choice, "distances", strlen("distances"));
    if (!choice_is_clear(&choice, input) ||
        !bin_read_header(input, wants_distances ? FLOAT_TYPE(4) : SIGNED_TYPE(4), layout))
        return false;
    layout->bytes_after = wants_distances ? 0 : layout_bytes(layout);
    return input_skip(input, layout_bytes(layout) - layout->bytes_after) ||
           input_fail(input, "ends before its distances: the file is cut short");
}

static bool is_like_bin(const unsigned char *bytes, size_t size, size_t element_bytes) {
    size_t count = size_product(little_u32(bytes), little_u32(bytes + LENGTH_BYTES));
    return size_product(count, element_bytes) == size - 2 * LENGTH_BYTES;
}

static bool is_like_vecs(const unsigned char *bytes, size_t size, size_t element_bytes) {
    const size_t fewest_elements = 8; /* small numbers, such as 1, repeat in raw words too */
    size_t width = little_u32(bytes), record_bytes = LENGTH_BYTES + width * element_bytes;
    if (width < fewest_elements || size % record_bytes != 0)
        return false;
    for (size_t at = 0; at < size; at += record_bytes)
        if (little_u32(bytes + at) != width)
            return false;
    return true;
}

const char *vector_files_like(const unsigned char *bytes, size_t size) {
    if (size <= 2 * LENGTH_BYTES)
        return NULL;
    if (is_like_bin(bytes, size, 1))
        return ".u8bin or .i8bin";
    if (is_like_bin(bytes, size, 2))
        return ".f16bin";
    if (is_like_bin(bytes, size, 4))
        return ".fbin or .ibin";
    if (is_like_vecs(bytes, size, 1))
        return ".bvecs";
    return is_like_vecs(bytes, size, 4) ? ".fvecs or .ivecs" : NULL;
}
