#include "supervisor.h"

#include "console.h"
#include "destination.h"
#include "watched_inputs.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum phase {
    WORKING,
    UNINTERRUPTED,
    STOPPED
};

/* What both processes see. */
struct ledger {
    _Atomic enum phase phase;
    char temporaries[MOST_OUTPUTS][PATH_MAX];
};

static struct ledger unshared, *ledger = &unshared;

/* Signals that ask a program to end, and those that a fault raises. */
static const int requests[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2};
static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

/* Takes the place of a name that no file has any more. */
static void record_temporary(const char *path) {
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
        if (access(ledger->temporaries[i], F_OK) != 0) {
            snprintf(ledger->temporaries[i], PATH_MAX, "%s", path);
            return;
        }
    }
}

static bool change_phase(enum phase from, enum phase to) {
    return atomic_compare_exchange_strong(&ledger->phase, &from, to);
}

void begin_uninterrupted(void) {
    if (!change_phase(WORKING, UNINTERRUPTED))
        raise(SIGKILL); /* as the parent is about to do */
}

void end_uninterrupted(void) {
    ledger->phase = WORKING;
}

static bool is_fault(int number) {
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i] == number)
            return true;
    return false;
}

/* As nohup asks for SIGHUP. */
static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Returns the signal that ended the run, or 0 if the child exited by itself. */
static int wait_for_child(pid_t child, const sigset_t *awaited, int *status) {
    const struct timespec moment = {.tv_nsec = 1000000};
    int received = 0;
    while (waitpid(child, status, WNOHANG) == 0) {
        if (received && change_phase(WORKING, STOPPED))
            kill(child, SIGKILL);
        int number = sigtimedwait(awaited, NULL, received ? &moment : NULL);
        if (!received && number > 0 && number != SIGCHLD && !is_ignored(number))
            received = number;
    }
    return received ? received : WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
}

/* So that a shell sees the signal, and Ctrl-C ends its script too. */
static _Noreturn void end_by_signal(int number) {
    sigset_t alone;
    sigemptyset(&alone);
    sigaddset(&alone, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alone, NULL);
    raise(number);
    _exit(128 + number); /* a container's first process survives that */
}

static _Noreturn void supervise(pid_t child, const sigset_t *awaited, const char *crash_advice) {
    int status = 0;
    int number = wait_for_child(child, awaited, &status);
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (*ledger->temporaries[i])
            unlink(ledger->temporaries[i]);
    if (number == 0)
        _exit(WEXITSTATUS(status));

    /* A mapped page raises SIGBUS once its file no longer has it. */
    const char *changed = number == SIGBUS ? first_changed_input() : NULL;
    if (changed) {
        complain("%s: " CHANGED_WHILE_READ, changed);
        _exit(EXIT_USAGE);
    }
    if (is_fault(number)) {
        complain("crashed (%s), %s", strsignal(number),
                 crash_advice
                     ? crash_advice
                     : "most likely in the OpenCL driver; if memory was short, free some "
                       "or lower --device-memory, and else try --portable or another --device");
        _exit(EXIT_DEVICE);
    }
    complain("stopped by signal %d (%s)%s", number, strsignal(number),
             number == SIGKILL ? ", which Linux also sends when memory runs out" : "");
    end_by_signal(number);
}

int run_supervised(const struct command *command, const struct options *options) {
    watch_inputs(options);
    void *shared =
        mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return command->run(options);
    ledger = shared;
    on_temporary_name = record_temporary;

    /* Requests stay blocked in the child, out of the reach of any driver's handlers. */
    sigset_t before, in_child, awaited;
    sigprocmask(SIG_SETMASK, NULL, &before);
    in_child = before;
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        sigaddset(&in_child, requests[i]);
    awaited = in_child;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaddset(&awaited, faults[i]);
    sigaddset(&awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the child's status would be lost */
    sigprocmask(SIG_SETMASK, &awaited, NULL);

    pid_t parent = getpid(), child = fork();
    if (child > 0)
        supervise(child, &awaited, command->crash_advice);
    if (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
        raise(SIGKILL);
    /* Where no process can be started, the command runs in this one. */
    sigprocmask(SIG_SETMASK, child == 0 ? &in_child : &before, NULL);
    return command->run(options);
}
