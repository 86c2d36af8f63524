/* Times a step repeatedly, and chooses between the device's clock and the wall clock. */
#include "harness.h"

#include <stdlib.h>

enum {
    MOST_SAMPLES = 101
};

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static struct timing summarise(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, ascending);
    double median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
    double range = seconds[count - 1 - count / 4] - seconds[count / 4];
    return (struct timing){count, median, median > 0 ? range / median : 0, false};
}

static void reset_nothing(void *state) {
    (void)state;
}

struct timing time_repeatedly(double (*step)(void *state), void *state, double seconds) {
    return time_with_resets(reset_nothing, step, state, seconds);
}

struct timing time_with_resets(void (*reset)(void *state), double (*step)(void *state), void *state,
                               double seconds) {
    /* An idle GPU takes some milliseconds to raise its clocks. */
    double start = wall_seconds();
    do {
        reset(state);
        if (step(state) < 0)
            return (struct timing){0};
    } while (wall_seconds() - start < seconds / 8);

    double device[MOST_SAMPLES], wall[MOST_SAMPLES], first_start = wall_seconds(), spent = 0;
    size_t count = 0;
    while (count < MOST_SAMPLES && (count < 3 || spent < (count < 9 ? 3 : 1) * seconds)) {
        reset(state);
        start = wall_seconds();
        device[count] = step(state);
        wall[count] = wall_seconds() - start;
        spent = start + wall[count] - first_start;
        if (device[count++] < 0)
            return (struct timing){0};
    }

    /* The device's time must not exceed the wall time, and must account for most of it, after the
     * launch overhead. Apple's event times, for example, are about 42 times too short. */
    struct timing by_device = summarise(device, count), by_wall = summarise(wall, count);
    by_wall.by_wall_clock = true;
    bool believable = by_device.seconds > 0 && by_device.seconds <= 1.05 * by_wall.seconds &&
                      by_device.seconds >= (by_wall.seconds - 1e-3) / 2;
    return believable ? by_device : by_wall;
}
