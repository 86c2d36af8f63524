/* A filter: a set of row numbers. It knows nothing of segments, so it stays valid as an index
 * changes.
 *
 * Usually a search's kernels read its mask. If it passes few rows and serves many queries, the
 * search first gathers those rows into a small index of its own. */
#ifndef INDEX_FILTER_H
#define INDEX_FILTER_H

#include "index.h"
#include "upload_cache.h"

struct bitmill_filter {
    uint64_t lineage; /* of its index */
    uint64_t end;     /* no row from this number on passes */
    size_t count;     /* of the numbers that pass */
    /* `words` are a bit for each number below `end`, or else an ascending list, if that is shorter.
     */
    enum filter_form {
        MASK,
        PASSING_NUMBERS,
        FAILING_NUMBERS
    } form;
    size_t word_count;
    struct cached_upload *on_devices; /* where each device has its mask */
    uint64_t words[];
};

/* A bit for each of the 32 rows of a block from the ordinal `first` on, which is set if it passes.
 */
uint32_t filter_word(const bitmill_filter *filter, const struct row_block *block, size_t first);

/* The live rows that pass, as a new index. With `tiles` it is resident, and otherwise its rows are
 * left as they were given. NULL on failure. */
bitmill_index *gather_filtered_rows(struct job *job, const bitmill_index *index,
                                    const bitmill_filter *filter, bool tiles);

/* The device memory of a filter's mask: its `end`, and then its bits. */
static inline size_t device_mask_bytes(const bitmill_filter *filter) {
    return (1 + divide_up(filter->end, 64)) * sizeof(uint64_t);
}

/* Returns one buffer that has the masks of all these filters, and lasts as scratch does. `starts`
 * gets the place of each mask in it, in words of 64 bits. Only masks that the device lacks are
 * sent. */
struct view send_filters(struct job *job, const bitmill_filter *const *filters, size_t count,
                         uint32_t *starts);

#endif
