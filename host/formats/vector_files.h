/* The formats of nearest-neighbour benchmarks. They have no signature, and only their names tell
 * their types. Numbers are little-endian, and lengths take 32 bits.
 *
 *     .fvecs .bvecs .ivecs                 width, row, width, row, ...
 *     .fbin .f16bin .u8bin .i8bin .ibin    rows, width, row, row, ...
 *     big-ann's ground truth               queries, k, int32 indices, float32 distances
 */
#ifndef VECTOR_FILES_H
#define VECTOR_FILES_H

#include "layout.h"

#define VECS_LONGEST_ROW ((size_t)1 << 20)

bool vecs_load(struct input *input, struct element_type type, size_t longest_row,
               struct array *array);

/* Reads the header, and leaves the input at the data. */
bool bin_read_header(struct input *input, struct element_type type, struct layout *layout);

/* Whether the file has exactly the size of a ground truth, and its first distances are sorted. */
bool is_ground_truth(const struct input *input);

/* Leaves the input at the array "indices" or "distances". NULL means "indices". */
bool ground_truth_find(struct input *input, const char *name, struct layout *layout);

/* The extensions under which these bytes would be a whole file of vectors, or NULL. */
const char *vector_files_like(const unsigned char *bytes, size_t size);

#endif
