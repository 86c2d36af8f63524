/* The thread pool behind parallel_for. All contexts share it. */
#include "parallel.h"

#include "basics.h"
#include "fork.h"
#include "os_threads.h"

#include <stdatomic.h>

enum {
    MOST_THREADS = 16 /* more bring no more memory bandwidth */
};

/* Loops come in bursts, and waking a thread takes about as long as running one range. So an idle
 * worker spins for this long before it sleeps. */
#define SPIN_SECONDS 200e-6

struct loop {
    size_t count, grain;
    range_function *function;
    void *user;
    atomic_size_t next;    /* the first index that nobody has taken */
    atomic_size_t workers; /* that are working on this loop */
};

/* Workers help only with the newest loop. A loop's caller can finish it without any worker. While
 * the workers are awake, no lock is taken, since a contended lock would cost more than a short
 * loop. */
static struct {
    os_mutex users_lock, lock;
    os_condition changed;
    atomic_size_t postings; /* counts the loops posted and the requests to stop */
    _Atomic(struct loop *) loop;
    atomic_size_t joining;  /* workers that have read `loop`, and are not yet counted in it */
    atomic_size_t sleeping; /* workers that wait for `changed` */
    atomic_bool stopping;
    atomic_size_t thread_count;
    size_t users;
    os_thread threads[MOST_THREADS];
} pool = {.users_lock = OS_MUTEX_INIT, .lock = OS_MUTEX_INIT, .changed = OS_CONDITION_INIT};

static void take_ranges(struct loop *loop) {
    for (;;) {
        size_t first = atomic_fetch_add(&loop->next, loop->grain);
        if (first >= loop->count)
            return;
        loop->function(loop->user, first, smaller(first + loop->grain, loop->count));
    }
}

static void await_posting(size_t postings_seen) {
    double end = wall_seconds() + SPIN_SECONDS;
    while (pool.postings == postings_seen && wall_seconds() < end)
        os_yield();
    if (pool.postings != postings_seen)
        return;
    os_mutex_lock(&pool.lock);
    pool.sleeping++;
    while (pool.postings == postings_seen)
        os_condition_wait(&pool.changed, &pool.lock);
    pool.sleeping--;
    os_mutex_unlock(&pool.lock);
}

static void *work(void *unused) {
    for (;;) {
        size_t seen = pool.postings;
        if (pool.stopping)
            return unused;
        pool.joining++;
        struct loop *loop = pool.loop;
        if (loop)
            loop->workers++;
        pool.joining--;
        if (loop) {
            take_ranges(loop);
            loop->workers--;
        }
        await_posting(seen);
    }
}

static void start_workers(void) {
    size_t wanted = smaller(os_usable_cores(), MOST_THREADS) - 1;
    while (pool.thread_count < wanted &&
           os_thread_start(&pool.threads[pool.thread_count], work, NULL))
        pool.thread_count++;
}

static void post(struct loop *loop) {
    pool.loop = loop;
    pool.postings++;
    if (pool.sleeping == 0 && pool.thread_count > 0)
        return;
    os_mutex_lock(&pool.lock);
    if (pool.users > 0 && pool.thread_count == 0)
        start_workers();
    os_mutex_unlock(&pool.lock);
    os_condition_broadcast(&pool.changed);
}

static void withdraw(struct loop *loop) {
    struct loop *posted = loop;
    atomic_compare_exchange_strong(&pool.loop, &posted, NULL);
    while (pool.joining > 0 || loop->workers > 0) /* workers finishing their last range */
        os_yield();
}

void parallel_for(size_t count, size_t grain, range_function *function, void *user) {
    struct loop loop = {.count = count,
                        .grain = larger(smaller(grain, count), 1),
                        .function = function,
                        .user = user};
    bool is_shared = count > loop.grain && !in_forked_child(); /* a child has no workers */
    if (is_shared)
        post(&loop);
    take_ranges(&loop);
    if (is_shared)
        withdraw(&loop);
}

void parallel_retain(void) {
    os_mutex_lock(&pool.users_lock);
    os_mutex_lock(&pool.lock);
    pool.users++;
    pool.stopping = false;
    os_mutex_unlock(&pool.lock);
    os_mutex_unlock(&pool.users_lock);
}

void parallel_release(void) {
    os_mutex_lock(&pool.users_lock);
    os_mutex_lock(&pool.lock);
    size_t leaving = 0;
    if (--pool.users == 0) {
        leaving = pool.thread_count;
        pool.thread_count = 0;
        pool.stopping = true;
        pool.postings++;
        os_condition_broadcast(&pool.changed);
    }
    os_mutex_unlock(&pool.lock);
    while (leaving > 0)
        os_thread_join(pool.threads[--leaving]);
    os_mutex_unlock(&pool.users_lock);
}
