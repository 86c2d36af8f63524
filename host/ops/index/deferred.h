/* Small changes, which launch nothing.
 *
 * An add of a few rows only appends them to a tail of segments in host memory, and a removal only
 * notes its rows there. The first search of such an index makes a twin in which that work is done,
 * and keeps it. Later searches use the twin, and later changes start from it.
 *
 * The index keeps its own segments beside the twin's, so making the twin copies no large segment.
 * Once enough rows have changed, the next change reorganises the whole index as a large one does.
 */
#ifndef INDEX_DEFERRED_H
#define INDEX_DEFERRED_H

#include "index.h"

/* Whether a change that adds and removes so many rows in all may be deferred. */
bool may_defer(const struct job *job, const bitmill_index *index, size_t rows);

/* As mask_rows, but it copies no large mask. */
void defer_removal(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
                   bitmill_index *changed);

/* Makes the last segment, which has its rows on the host, part of the tail. */
void defer_last_segment(struct job *job, bitmill_index *index);

/* The index in a form that a device can scan: itself, or its twin. The result is the same in every
 * call, and lasts as long as the index. NULL on failure. */
const bitmill_index *index_for_search(struct job *job, const bitmill_index *index);

#endif
