/* Divides an index among several devices. A segment never moves to another device. New rows are
 * divided so that all devices finish a scan at about the same time. */
#ifndef INDEX_DEVICES_H
#define INDEX_DEVICES_H

#include "index.h"
#include "side_job.h"

static inline bool is_here(const struct job *job, const struct segment *segment) {
    return job_is_on(job, segment->device);
}

/* The most bytes that the index's rows may take on the job's device. */
size_t device_allowance(const struct job *job, const bitmill_index *index);

/* The sum of that limit over all devices that would get part of an index with `rows` rows. */
size_t total_allowance(struct job *job, const bitmill_index *index, size_t rows);

/* Splits the segments from `first_new` on, and assigns each piece to a device. Those segments must
 * be on the host. */
void divide_segments(struct job *job, bitmill_index *index, size_t first_new);

/* Calls `function` for each device that has segments, in order, with a job on that device. */
void for_each_device(struct job *job, const bitmill_index *index, device_function *function,
                     void *user);

/* A device's part of an index, in rows. */
struct portion {
    double speed;     /* 0 if the device must get no rows */
    size_t room;      /* how many rows fit with their codes and vectors */
    size_t code_room; /* how many fit as codes alone; at least `room` */
    size_t held;
    size_t added; /* the result of `apportion` */
};

/* Divides `rows` new rows so that the devices finish a scan together, as far as their memory
 * allows. At least one speed must be above 0.
 *
 * Device `last` holds the index's last rows. It keeps getting the new rows until it has slightly
 * too many, because only consecutive segments on one device can be merged. */
void apportion(struct portion *portions, size_t count, size_t last, size_t rows);

#endif
