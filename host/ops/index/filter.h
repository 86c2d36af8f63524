/* A filter is a set of row numbers. It does not refer to segments, so it stays valid as an index
 * changes.
 *
 * Usually a search's kernels read the filter as a bit mask. If the filter passes few rows and
 * serves many queries, the search first gathers those rows into a small temporary index. */
#ifndef INDEX_FILTER_H
#define INDEX_FILTER_H

#include "index.h"
#include "upload_cache.h"

struct bitmill_filter {
    uint64_t lineage; /* of its index */
    uint64_t end;     /* no row from this number on passes */
    size_t count;     /* of the numbers that pass */
    /* `words` holds a bit for each row number below `end`. If a sorted list of the passing or the
     * failing numbers is shorter, it holds that list instead. */
    enum filter_form {
        MASK,
        PASSING_NUMBERS,
        FAILING_NUMBERS
    } form;
    size_t word_count;
    struct cached_upload *on_devices; /* the location of the mask on each device */
    uint64_t words[];
};

/* Returns a bit for each of the block's 32 rows from the ordinal `first` on. A bit is set if its
 * row passes the filter. */
uint32_t filter_word(const bitmill_filter *filter, const struct row_block *block, size_t first);

/* Returns a new index of the live rows that pass, or NULL on failure. With `tiles`, the rows are
 * tiled on the device. Otherwise they keep the caller's layout. */
bitmill_index *gather_filtered_rows(struct job *job, const bitmill_index *index,
                                    const bitmill_filter *filter, bool tiles);

/* The device bytes of a filter's mask, which consists of `end` followed by the bits. */
static inline size_t device_mask_bytes(const bitmill_filter *filter) {
    return (1 + divide_up(filter->end, 64)) * sizeof(uint64_t);
}

/* Returns one buffer with the masks of all these filters. It lives as long as scratch memory does.
 * `starts` receives each mask's offset, in 64-bit words. Only masks that the device lacks are
 * sent. */
struct view send_filters(struct job *job, const bitmill_filter *const *filters, size_t count,
                         uint32_t *starts);

#endif
