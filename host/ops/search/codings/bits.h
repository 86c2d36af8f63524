/* Rows of bits between the caller's layout and the packed one. cl/search/rows.cl has the kernels.
 */
#ifndef SEARCH_CODINGS_BITS_H
#define SEARCH_CODINGS_BITS_H

#include "coding.h"

/* Each row's number of set bits, in scratch. */
struct view weigh_bits(struct job *job, const struct row_format *format, struct raw_rows raw);

/* Line i becomes the raw row `order[i] - base`, or row i if there is no order. */
void arrange_bits(struct job *job, const struct row_format *format, struct raw_rows raw,
                  struct view order, size_t base, struct packed to);

/* Raw row i becomes the row with the ordinal `wanted[i]`, or `base + i` if there is no such list.
 */
void extract_bits(struct job *job, const struct row_format *format, const struct tiled_rows *from,
                  struct view wanted, size_t base, struct raw_rows to);

/* The same from raw rows of any kind. */
void gather_raw(struct job *job, struct raw_rows from, size_t row_bytes, struct view wanted,
                size_t base, struct raw_rows to);

#endif
