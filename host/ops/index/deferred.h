/* Defers the device work of small changes, so that they launch no kernel.
 *
 * An add of a few rows only appends them to a tail of segments in host memory. A small removal only
 * records its rows on the host. The first search of such an index makes a twin: a copy in which the
 * deferred work is done. The index keeps its twin. Later searches use the twin, and later changes
 * start from it.
 *
 * The index keeps its own segments beside the twin's, so making the twin copies no large segment.
 * Once enough rows have changed, the next change reorganises the whole index, as a large change
 * does. */
#ifndef INDEX_DEFERRED_H
#define INDEX_DEFERRED_H

#include "index.h"

/* Whether a change may be deferred. `rows` counts both its added and its removed rows. */
bool may_defer(const struct job *job, const bitmill_index *index, size_t rows);

/* Like mask_rows, but lists a removed row instead of copying a large mask. */
void defer_removal(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
                   bitmill_index *changed);

/* Adds the last segment to the tail. Its rows must be on the host. */
void defer_last_segment(struct job *job, bitmill_index *index);

/* Returns the index in a form that a device can scan: the index itself, or its twin. The result is
 * the same in every call, and lives as long as the index. Returns NULL on failure. */
const bitmill_index *index_for_search(struct job *job, const bitmill_index *index);

#endif
