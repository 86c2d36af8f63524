/* An index on several devices. Each segment belongs to one, for good. */
#ifndef INDEX_DIVISION_H
#define INDEX_DIVISION_H

#include "index.h"
#include "side_job.h"

static inline bool is_here(const struct job *job, const struct segment *segment) {
    return job_is_on(job, segment->device);
}

/* The most that the index's rows may take on the job's device. */
size_t device_allowance(const struct job *job, const bitmill_index *index);

/* The same for all the devices that would share an index of so many rows. */
size_t total_allowance(struct job *job, const bitmill_index *index, size_t rows);

/* Cuts up the segments from `first_new` on, which are on the host, and gives each piece a device.
 */
void divide_segments(struct job *job, bitmill_index *index, size_t first_new);

/* Calls `function` for one device after another, if it has segments, with a job on that device. */
void for_each_device(struct job *job, const bitmill_index *index, device_function *function,
                     void *user);

#endif
