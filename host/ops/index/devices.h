/* An index on several devices. Each segment belongs to one device for good, and new rows are
 * divided so that all devices finish a scan at about the same time. */
#ifndef INDEX_DEVICES_H
#define INDEX_DEVICES_H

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

/* A device's part of an index, in rows. */
struct portion {
    double speed;     /* 0 if it is to get none */
    size_t room;      /* for rows with all that belongs to them */
    size_t code_room; /* for their codes alone, which is no less */
    size_t held;
    size_t added; /* the result */
};

/* Divides `rows` so that the devices finish a scan together, as far as their room allows. Some
 * speed must be above 0. The index's last rows are on device `last`, which keeps taking rows until
 * it has somewhat too many: only neighbours on one device can be merged. */
void apportion(struct portion *portions, size_t count, size_t last, size_t rows);

#endif
