#include "os_threads.h"

#include "shared.h"

#include <process.h>

void os_mutex_init(os_mutex *mutex) {
    InitializeSRWLock((SRWLOCK *)mutex);
}

void os_mutex_destroy(os_mutex *mutex) {
    (void)mutex;
}

void os_mutex_lock(os_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void os_mutex_unlock(os_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void os_condition_init(os_condition *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void os_condition_destroy(os_condition *condition) {
    (void)condition;
}

void os_condition_broadcast(os_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void os_condition_wait_at_most(os_condition *condition, os_mutex *mutex, unsigned milliseconds) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, milliseconds, 0);
}

void os_condition_wait(os_condition *condition, os_mutex *mutex) {
    os_condition_wait_at_most(condition, mutex, INFINITE);
}

void os_once(os_once_flag *flag, void (*function)(void)) {
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL) && is_first) {
        function();
        InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
    }
}

struct task {
    void *(*function)(void *user);
    void *user;
};

static unsigned run_task(void *given) {
    struct task task = *(struct task *)given;
    free(given);
    task.function(task.user);
    return 0;
}

/* The stack is as large as on Linux, whatever the application's own. */
bool os_thread_start(os_thread *thread, void *(*function)(void *user), void *user) {
    struct task *task = malloc(sizeof *task);
    if (!task)
        return false;
    *task = (struct task){function, user};
    *thread = (HANDLE)_beginthreadex(NULL, 8 * MIB, run_task, task,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread)
        free(task);
    return *thread != NULL;
}

void os_thread_join(os_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

uintptr_t os_thread_id(void) {
    return GetCurrentThreadId();
}

void os_yield(void) {
    SwitchToThread();
}

void os_sleep(unsigned milliseconds) {
    Sleep(milliseconds);
}

/* The mask is empty for a process that spans several groups of 64 processors. */
size_t os_usable_cores(void) {
    DWORD_PTR allowed = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? (size_t)__builtin_popcountll(allowed)
                   : larger(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}
