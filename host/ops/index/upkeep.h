/* Keeping an index fast as it changes: few segments, few dead rows, and as much as fits on the
 * device. */
#ifndef INDEX_UPKEEP_H
#define INDEX_UPKEEP_H

#include "division.h"
#include "search/codings/coding.h"

/* Merges, compacts and places the segments of an index that is being made. */
void settle(struct job *job, bitmill_index *index);

/* Tiles the segments of the job's device, cutting them where need be, for as long as they stay
 * within `max_device_bytes`. With `owned_only`, it leaves those in lent memory to stream. */
void place_segments(struct job *job, bitmill_index *index, size_t max_device_bytes,
                    bool owned_only);

/* The most rows of a resident segment. */
size_t most_resident_rows(const struct job *job, const struct row_format *format);

/* The most rows that one pass can number, and list for a single query. */
size_t most_shard_rows(const struct device *device);

/* The device memory that a segment holds: its tiled rows, and that with its raw ones. */
size_t resident_tiled_bytes(const struct row_format *format, const struct segment *segment);
size_t resident_bytes(const struct row_format *format, const struct segment *segment);

#endif
