/* Keeps an index fast as it changes: few segments, few deleted rows in them, and as many rows on
 * the device as fit. */
#ifndef INDEX_PLACEMENT_H
#define INDEX_PLACEMENT_H

#include "codes.h"
#include "devices.h"

/* Merges, compacts and places the segments of an index that is being made. */
void reorganise(struct job *job, bitmill_index *index);

/* Like `reorganise`, but skips the segments that have more than `most_bytes` of live rows. */
void reorganise_small_segments(struct job *job, bitmill_index *index, size_t most_bytes);

/* Tiles the segments of the job's device until they take `max_device_bytes`, and splits segments
 * where necessary. With `owned_only`, segments in borrowed memory are left to stream. */
void place_segments(struct job *job, bitmill_index *index, size_t max_device_bytes,
                    bool owned_only);

/* The most rows of a resident segment. */
size_t most_resident_rows(const struct job *job, const struct row_format *format);

/* The most rows of a shard. A hit must be able to address each row, and one query's list must be
 * able to hold all of them. */
size_t most_shard_rows(const struct device *device);

#endif
