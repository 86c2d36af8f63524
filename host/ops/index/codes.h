/* Turns rows into tiles of codes, which are what a scan multiplies. Rows of bits are their own
 * codes. Vectors are quantised, to one byte or to one bit for each dimension.
 *
 * Rows are sorted before they are cut into tiles, so that the rows of a tile are alike and one
 * bound can serve them all. */
#ifndef INDEX_CODES_H
#define INDEX_CODES_H

#include "rows.h"

/* A range of a segment's rows, by ordinal. */
struct row_range {
    const struct index_facts *facts;
    const struct segment *segment;
    size_t first, count;
    struct raw_rows raw; /* absent where the codes are made on the host */
};

/* The kernels of cl/search/vectors/encode.cl, which serve rows and queries. */
extern const struct operation search_encode_helper;

/* The length of one row's code, without padding. */
size_t code_bytes(const struct row_format *format);

/* The device bytes that `count` tiled rows take: if all are live, and if only `live` of them
 * are. */
size_t tiled_bytes(const struct row_format *format, size_t count);
size_t sparse_tiled_bytes(const struct row_format *format, size_t count, size_t live);

/* The most rows whose tiles fit in `bytes`. The result is a multiple of MASK_WORD_BITS. */
size_t rows_that_fit(const struct row_format *format, size_t bytes);

/* Makes the rows readable by their quantiser. They stay valid as long as those of feed_rows. */
struct row_range fetch_range(struct job *job, struct feed *feed, const struct index_facts *facts,
                             const struct segment *segment, size_t first, size_t count);

/* Copies the index's centre to scratch memory. */
struct view send_centre(struct job *job, const struct index_facts *facts);

/* Tiles the live rows of a range in `memory`. Their ordinals stay those of the segment. */
struct tiled_rows tile_rows(struct job *job, const struct row_range *range, struct view memory);

/* The device bytes that a segment holds. The first function counts only the tiled rows. The second
 * adds the raw rows and the heads. */
size_t resident_tiled_bytes(const struct row_format *format, const struct segment *segment);
size_t resident_bytes(const struct row_format *format, const struct segment *segment);

/* The kernel arguments for VECTORS in cl/search/vectors/load.cl, and the number of dimensions. */
#define VECTORS(format, raw)                                                                       \
    VIEW((raw).view), U64((raw).pitch), VIEW((raw).scales), U32((format)->element),                \
        U32((format)->length)

#endif
