/* Threads, mutexes and condition variables, with the meaning that POSIX gives them. */
#ifndef OS_THREADS_H
#define OS_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
/* Windows' SRWLOCK, CONDITION_VARIABLE, INIT_ONCE and HANDLE are one pointer each. */
typedef void *os_mutex, *os_condition, *os_once_flag, *os_thread;
#define OS_MUTEX_INIT NULL
#define OS_CONDITION_INIT NULL
#define OS_ONCE_INIT NULL
#else
#include <pthread.h>
typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;
typedef pthread_once_t os_once_flag;
typedef pthread_t os_thread;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define OS_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define OS_ONCE_INIT PTHREAD_ONCE_INIT
#endif

void os_mutex_init(os_mutex *mutex);
void os_mutex_destroy(os_mutex *mutex);
void os_mutex_lock(os_mutex *mutex);
void os_mutex_unlock(os_mutex *mutex);

void os_condition_init(os_condition *condition);
void os_condition_destroy(os_condition *condition);
void os_condition_broadcast(os_condition *condition);
void os_condition_wait(os_condition *condition, os_mutex *mutex);

/* Only for a condition from os_condition_init. */
void os_condition_wait_at_most(os_condition *condition, os_mutex *mutex, unsigned milliseconds);

void os_once(os_once_flag *flag, void (*function)(void));

/* The thread blocks signals, so that the application's handlers run on its own threads. */
bool os_thread_start(os_thread *thread, void *(*function)(void *user), void *user);
void os_thread_join(os_thread thread);

/* Differs between any two threads that are running. */
uintptr_t os_thread_id(void);

void os_yield(void);
void os_sleep(unsigned milliseconds);

/* The cores that this process may run on: at least 1. */
size_t os_usable_cores(void);

#endif
