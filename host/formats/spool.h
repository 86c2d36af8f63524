/* Collects bytes that cannot be mapped in place, because they come through a pipe or must be
 * rearranged. They go to memory or, if there are many, to a temporary file that is then mapped. So
 * a false size in a header allocates nothing, and the data may be larger than memory. */
#ifndef SPOOL_H
#define SPOOL_H

#include "array.h"
#include "input.h"

#define MOST_SPOOLED_IN_MEMORY (256 * MIB)
#define SPOOL_PIECE_BYTES (4 * MIB) /* a good size to add at a time */

struct spool {
    struct input *input;
    size_t expected; /* the bytes in all, or 0 if that is not known */
    unsigned char *buffer;
    size_t used, capacity;
    int descriptor; /* -1 while all is in the buffer */
    size_t written;
};

struct spool spool_for(struct input *input, size_t expected);

/* Returns space for `bytes` more, to be filled before the next call. NULL if the input failed. */
void *spool_extend(struct spool *spool, size_t bytes);

/* Makes the bytes the array's data, unless the input has failed. Either way the spool is freed. */
bool spool_finish(struct spool *spool, struct array *array);

/* Makes the input's next `bytes` the array's data, mapped in place if possible. UNKNOWN_SIZE takes
 * all. Returns the count, which is smaller only at the end or after a failure. */
size_t take_bytes(struct input *input, size_t bytes, struct array *array);

/* If set, this is called for each file that an array is mapped from. */
extern void (*on_file_mapped)(int descriptor);

#endif
