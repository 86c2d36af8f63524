/* The elements that follow a header, piece by piece or whole, in C order and the host's byte
 * order. It takes bounded memory, whatever their layout. */
#ifndef ARRAY_READER_H
#define ARRAY_READER_H

#include "layout.h"

struct array_reader {
    struct input *input;
    struct layout layout;
    size_t count, done;
};

/* The input stands at the data. */
bool array_reader_start(struct array_reader *reader, struct input *input,
                        const struct layout *layout);

/* With the last element, it checks that the file ends where it should. */
bool array_reader_read(struct array_reader *reader, void *to, size_t count);

/* The whole array, with bfloat16 widened to float32. Where it needs no rearranging, it is mapped
 * rather than read. */
bool array_reader_load(struct array_reader *reader, struct array *array);

#endif
