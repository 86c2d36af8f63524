/* Checks an array's header against the size of its file. */
#include "layout.h"

bool check_layout(struct input *input, const struct layout *layout) {
    /* Check an empty array's other extents too, because the shapes of results depend on them. */
    size_t bound = layout->is_bfloat16 ? sizeof(float) : layout->type.bytes;
    for (unsigned axis = 0; axis < layout->shape.rank; axis++)
        bound = size_product(bound, larger(layout->shape.extents[axis], 1));
    if (bound > PTRDIFF_MAX)
        return input_fail(input, "has shape %s, which is larger than any memory",
                          shape_phrase(&layout->shape).text);
    size_t promised = size_sum(layout_bytes(layout), layout->bytes_after);
    if (input->size == UNKNOWN_SIZE || input->size - input->position == promised)
        return true;
    size_t held = input->size - input->position;
    return input_fail(input, "its header promises %zu bytes, %s %s, but it holds %zu: %s", promised,
                      type_phrase(layout->type).text, shape_phrase(&layout->shape).text, held,
                      held < promised ? "the file is cut short" : "save one array to a file");
}

bool check_row_length(struct input *input, size_t width, size_t longest_row) {
    return width <= longest_row ||
           input_fail(input, "has %zu elements in a row; the limit is %zu", width, longest_row);
}

void swap_bytes(void *elements, size_t count, size_t element_bytes) {
    for (unsigned char *element = elements; count > 0; count--, element += element_bytes) {
        for (size_t low = 0, high = element_bytes - 1; low < high; low++, high--) {
            unsigned char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}
