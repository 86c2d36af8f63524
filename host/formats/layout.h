/* How an array is stored in a file, as the file's header describes it. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "array.h"
#include "input.h"

struct layout {
    struct element_type type;
    struct shape shape;
    bool swapped; /* in the other byte order than the host's */
    bool fortran_order;
    bool is_bfloat16;   /* the upper halves of float32s, with the type uint16 */
    size_t bytes_after; /* of other arrays, up to the end of the file */
};

static inline size_t layout_bytes(const struct layout *layout) {
    return size_product(shape_count(&layout->shape), layout->type.bytes);
}

/* Checks that the shape is valid and, if the input's size is known, that the remaining bytes match
 * the layout exactly. */
bool check_layout(struct input *input, const struct layout *layout);

/* Fails the input if rows of `width` elements are longer than the caller can use. */
bool check_row_length(struct input *input, size_t width, size_t longest_row);

void swap_bytes(void *elements, size_t count, size_t element_bytes);

#endif
