/* Reads a headerless file as words, or as rows of packed bits. */
#include "raw.h"

#include "spool.h"
#include "vector_files.h"

bool raw_load_words(struct input *input, size_t word_bytes, struct array *array) {
    *array = (struct array){.name = input->name, .type = UNSIGNED_TYPE(word_bytes)};
    size_t bytes = take_bytes(input, UNKNOWN_SIZE, array);
    array->count = bytes / word_bytes;
    array->shape = (struct shape){.rank = 1, .extents = {array->count}};
    if (bytes % word_bytes != 0)
        input_fail(input, "has %zu bytes, which is not a whole number of %zu-bit words", bytes,
                   8 * word_bytes);
    return input_ok(input);
}

bool raw_load_rows(struct input *input, size_t bits, struct array *array) {
    if (!raw_load_words(input, 1, array))
        return false;
    /* DiskANN's files are named .bin too, and their header would become a row. */
    const char *extensions = vector_files_like(array->data, array->count);
    if (extensions && !input_is_named(input, ".raw"))
        return input_fail(input,
                          "starts with lengths that fit its size, as a file named %s does; give it "
                          "that extension, or .raw if all its bytes are rows",
                          extensions);
    size_t row_bytes = divide_up(bits, 8);
    if (array->count % row_bytes != 0)
        return input_fail(input,
                          "has %zu bytes, which is not a whole number of rows; a row of %zu bits "
                          "takes %zu",
                          array->count, bits, row_bytes);
    array->shape = (struct shape){.rank = 2, .extents = {array->count / row_bytes, row_bytes}};
    return true;
}
