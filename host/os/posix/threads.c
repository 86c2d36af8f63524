#include "os_threads.h"

#include "basics.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define NANOSECONDS_PER_SECOND 1000000000L

void os_mutex_init(os_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void os_mutex_destroy(os_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void os_mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void os_mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

/* A timed wait must not depend on the time of day, which can be set back. */
void os_condition_init(os_condition *condition) {
    pthread_condattr_t settings;
    pthread_condattr_init(&settings);
#ifndef __APPLE__
    pthread_condattr_setclock(&settings, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(condition, &settings);
    pthread_condattr_destroy(&settings);
}

void os_condition_destroy(os_condition *condition) {
    pthread_cond_destroy(condition);
}

void os_condition_broadcast(os_condition *condition) {
    pthread_cond_broadcast(condition);
}

void os_condition_wait(os_condition *condition, os_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

static struct timespec later_by(struct timespec time, unsigned milliseconds) {
    time.tv_nsec += (long)(milliseconds % 1000) * 1000000;
    time.tv_sec += (time_t)(milliseconds / 1000) + time.tv_nsec / NANOSECONDS_PER_SECOND;
    time.tv_nsec %= NANOSECONDS_PER_SECOND;
    return time;
}

void os_condition_wait_at_most(os_condition *condition, os_mutex *mutex, unsigned milliseconds) {
    struct timespec time = {0};
#ifdef __APPLE__
    time = later_by(time, milliseconds);
    pthread_cond_timedwait_relative_np(condition, mutex, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
    time = later_by(time, milliseconds);
    pthread_cond_timedwait(condition, mutex, &time);
#endif
}

void os_once(os_once_flag *flag, void (*function)(void)) {
    pthread_once(flag, function);
}

bool os_thread_start(os_thread *thread, void *(*function)(void *user), void *user) {
    pthread_attr_t settings;
    if (pthread_attr_init(&settings) != 0)
        return false;
#ifdef __APPLE__ /* macOS's default of 512 KiB is too small for a driver's compiler */
    pthread_attr_setstacksize(&settings, 8 * MIB);
#endif
    sigset_t asynchronous, before;
    sigfillset(&asynchronous);
    sigdelset(&asynchronous, SIGBUS); /* from a mapped file that was cut short */
    sigdelset(&asynchronous, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &asynchronous, &before);
    bool has_started = pthread_create(thread, &settings, function, user) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&settings);
    return has_started;
}

void os_thread_join(os_thread thread) {
    pthread_join(thread, NULL);
}

uintptr_t os_thread_id(void) {
    return (uintptr_t)pthread_self();
}

void os_yield(void) {
    sched_yield();
}

void os_sleep(unsigned milliseconds) {
    struct timespec pause = later_by((struct timespec){0}, milliseconds);
    nanosleep(&pause, NULL);
}

size_t os_usable_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (size_t)online : 1;
}
