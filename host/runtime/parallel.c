#include "parallel.h"

#include "basics.h"
#include "fork.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    MOST_THREADS = 16 /* more bring no more memory bandwidth */
};

/* Loops come in bursts, and waking a thread takes about as long as one range. So a thread looks out
 * for this long before it sleeps. */
#define LINGER_SECONDS 200e-6

struct loop {
    size_t count, grain;
    range_function *function;
    void *user;
    atomic_size_t next;    /* the first index that nobody has taken */
    atomic_size_t workers; /* that are inside it */
};

/* Workers help with the newest loop only. Its caller needs none of them to finish it. While they
 * are awake, no lock is taken: a contended one would cost more than a short loop. */
static struct {
    pthread_mutex_t users_lock, lock;
    pthread_cond_t news;
    atomic_size_t postings; /* of loops, and of the order to stop */
    _Atomic(struct loop *) loop;
    atomic_size_t joining;  /* workers that have read `loop`, and are not yet counted in it */
    atomic_size_t sleeping; /* workers that wait for `news` */
    atomic_bool stopping;
    atomic_size_t thread_count;
    size_t users;
    pthread_t threads[MOST_THREADS];
} pool = {.users_lock = PTHREAD_MUTEX_INITIALIZER,
          .lock = PTHREAD_MUTEX_INITIALIZER,
          .news = PTHREAD_COND_INITIALIZER};

static void take_ranges(struct loop *loop) {
    for (;;) {
        size_t first = atomic_fetch_add(&loop->next, loop->grain);
        if (first >= loop->count)
            return;
        loop->function(loop->user, first, smaller(first + loop->grain, loop->count));
    }
}

static void await_posting(size_t postings_seen) {
    double end = wall_seconds() + LINGER_SECONDS;
    while (pool.postings == postings_seen && wall_seconds() < end)
        sched_yield();
    if (pool.postings != postings_seen)
        return;
    pthread_mutex_lock(&pool.lock);
    pool.sleeping++;
    while (pool.postings == postings_seen)
        pthread_cond_wait(&pool.news, &pool.lock);
    pool.sleeping--;
    pthread_mutex_unlock(&pool.lock);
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

static size_t usable_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

bool start_thread(pthread_t *thread, void *(*function)(void *user), void *user) {
    sigset_t asynchronous, before;
    sigfillset(&asynchronous);
    sigdelset(&asynchronous, SIGBUS); /* from a mapped file that was cut short */
    sigdelset(&asynchronous, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &asynchronous, &before);
    bool has_started = pthread_create(thread, NULL, function, user) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

static void start_workers(void) {
    size_t wanted = smaller(usable_cores(), MOST_THREADS) - 1;
    while (pool.thread_count < wanted && start_thread(&pool.threads[pool.thread_count], work, NULL))
        pool.thread_count++;
}

static void post(struct loop *loop) {
    pool.loop = loop;
    pool.postings++;
    if (pool.sleeping == 0 && pool.thread_count > 0)
        return;
    pthread_mutex_lock(&pool.lock);
    if (pool.users > 0 && pool.thread_count == 0)
        start_workers();
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.news);
}

static void withdraw(struct loop *loop) {
    struct loop *posted = loop;
    atomic_compare_exchange_strong(&pool.loop, &posted, NULL);
    while (pool.joining > 0 || loop->workers > 0) /* each is in its last range */
        sched_yield();
}

void parallel_for(size_t count, size_t grain, range_function *function, void *user) {
    struct loop loop = {.count = count,
                        .grain = larger(smaller(grain, count), 1),
                        .function = function,
                        .user = user};
    bool is_shared = count > loop.grain && !in_forked_child(); /* the pool is its parent's */
    if (is_shared)
        post(&loop);
    take_ranges(&loop);
    if (is_shared)
        withdraw(&loop);
}

void parallel_retain(void) {
    pthread_mutex_lock(&pool.users_lock);
    pthread_mutex_lock(&pool.lock);
    pool.users++;
    pool.stopping = false;
    pthread_mutex_unlock(&pool.lock);
    pthread_mutex_unlock(&pool.users_lock);
}

void parallel_release(void) {
    pthread_mutex_lock(&pool.users_lock);
    pthread_mutex_lock(&pool.lock);
    size_t leaving = 0;
    if (--pool.users == 0) {
        leaving = pool.thread_count;
        pool.thread_count = 0;
        pool.stopping = true;
        pool.postings++;
        pthread_cond_broadcast(&pool.news);
    }
    pthread_mutex_unlock(&pool.lock);
    while (leaving > 0)
        pthread_join(pool.threads[--leaving], NULL);
    pthread_mutex_unlock(&pool.users_lock);
}
