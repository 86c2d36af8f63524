/* Brings ranges of a segment's rows to the device in the caller's layout, one after another. */
#ifndef INDEX_FEED_H
#define INDEX_FEED_H

#include "segment.h"

/* Starts out zero. It fills one buffer while kernels still read the other. */
struct feed {
    struct feed_slot {
        struct view view;
        size_t bytes;
        size_t fence; /* after which no kernel reads it */
    } slots[2];
    size_t turn;
};

/* The rows last until the next call, or until the job is released to a mark from before this one.
 * They are not copied where the device has them in this form, or can read the host's. */
struct raw_rows feed_rows(struct job *job, struct feed *feed, const struct row_format *format,
                          const struct segment *segment, size_t first, size_t count);

void feed_close(struct feed *feed);

#endif
