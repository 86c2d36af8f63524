/* Keeps an index fast as it changes: few segments, few deleted rows in them, and as many rows on
 * the device as fit. */
#ifndef INDEX_PLACEMENT_H
#define INDEX_PLACEMENT_H

#include "codes.h"
#include "devices.h"

/* Merges, compacts and places the segments of an index that is being made. */
void reorganise(struct job *job, bitmill_index *index);

/* The same, but it leaves alone the segments that have more than `most_bytes` of live rows. */
void reorganise_small_segments(struct job *job, bitmill_index *index, size_t most_bytes);

/* Tiles the segments of the job's device, cutting them where need be, for as long as they stay
 * within `max_device_bytes`. With `owned_only`, it leaves those in borrowed memory to stream. */
void place_segments(struct job *job, bitmill_index *index, size_t max_device_bytes,
                    bool owned_only);

/* The most rows of a resident segment. */
size_t most_resident_rows(const struct job *job, const struct row_format *format);

/* The most rows that one pass can number, and list for a single query. */
size_t most_shard_rows(const struct device *device);

#endif
