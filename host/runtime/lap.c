/* Times a run of launches. See lap.h. */
#include "lap.h"

/* What the two clocks may differ by: the host reads its own late, and may be descheduled. */
#define SLACK_SECONDS 5e-3

void lap_extend(struct lap *lap, cl_event pass, bitmill_error *error) {
    if (!lap->first && OPENCL(error, clRetainEvent, pass)) {
        lap->first = pass;
        lap->started_at = wall_seconds();
    }
    if (!lap->first || !OPENCL(error, clRetainEvent, pass))
        return;
    if (lap->last)
        clReleaseEvent(lap->last);
    lap->last = pass;
}

static bool read_stamp(cl_event event, cl_profiling_info name, cl_ulong *nanoseconds) {
    return clGetEventProfilingInfo(event, name, sizeof *nanoseconds, nanoseconds, NULL) ==
           CL_SUCCESS;
}

double lap_device_seconds(const struct lap *lap, double waited_seconds) {
    double by_wall = wall_seconds() - lap->started_at;
    cl_ulong queued = 0, start = 0, end = 0;
    if (!read_stamp(lap->first, CL_PROFILING_COMMAND_QUEUED, &queued) ||
        !read_stamp(lap->first, CL_PROFILING_COMMAND_START, &start) ||
        !read_stamp(lap->last, CL_PROFILING_COMMAND_END, &end) || end <= start)
        return 0;
    /* The launches must fit within the wall-clock time. Together with their time in the queue, they
     * must also account for the host's wait. */
    double by_device = (double)(end - start) * 1e-9;
    double since_queued = (double)(end - (queued < start ? queued : start)) * 1e-9;
    bool too_long = by_device > 2 * by_wall + SLACK_SECONDS;
    bool too_short = 4 * since_queued + SLACK_SECONDS < waited_seconds;
    return too_long || too_short ? 0 : by_device;
}

void lap_clear(struct lap *lap) {
    if (lap->first)
        clReleaseEvent(lap->first);
    if (lap->last)
        clReleaseEvent(lap->last);
    *lap = (struct lap){0};
}
