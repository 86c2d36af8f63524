#include "parallel.h"

#include "basics.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    MOST_THREADS = 16 /* more bring no more memory bandwidth */
};

struct loop {
    size_t count, grain;
    range_function *function;
    void *user;
    atomic_size_t next;
};

static void *take_ranges(void *state) {
    struct loop *loop = state;
    for (;;) {
        size_t first = atomic_fetch_add(&loop->next, loop->grain);
        if (first >= loop->count)
            return NULL;
        loop->function(loop->user, first, smaller(first + loop->grain, loop->count));
    }
}

static size_t usable_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

void parallel_for(size_t count, size_t grain, range_function *function, void *user) {
    struct loop loop = {count, larger(smaller(grain, count), 1), function, user};
    size_t ranges = divide_up(count, loop.grain);
    size_t wanted = ranges > 1 ? smaller(smaller(ranges, usable_cores()), MOST_THREADS) : 1;
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, take_ranges, &loop) == 0)
        started++;
    take_ranges(&loop);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}
