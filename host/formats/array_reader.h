/* Reads the elements that follow a header, in pieces or whole, into C order and the host's byte
 * order. Its memory use is bounded for every layout. */
#ifndef ARRAY_READER_H
#define ARRAY_READER_H

#include "layout.h"

struct array_reader {
    struct input *input;
    struct layout layout;
    size_t count, done;
};

/* The input must be positioned at the first element. */
bool array_reader_start(struct array_reader *reader, struct input *input,
                        const struct layout *layout);

/* Reads the next `count` elements. After the last one, it checks that the file ends there. */
bool array_reader_read(struct array_reader *reader, void *to, size_t count);

/* Loads the whole array, and widens bfloat16 to float32. An array that needs no rearranging is
 * mapped instead of read. */
bool array_reader_load(struct array_reader *reader, struct array *array);

#endif
