/* A command runs in a child process, and the parent only waits for it. However the child ends, the
 * parent can report the cause and remove the temporary files. Signal handlers would not be enough:
 * a driver's compiler replaces them with its own, and after a crash they may be unable to run. */
#include "os_program.h"

#include "basics.h"
#include "os_files.h"
#include "os_threads.h"
#include "shared.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

/* Opens a folder on each closed standard stream, so that reads and writes still fail. Standard
 * error gets /dev/null instead, because LLVM aborts if it cannot write a warning. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            (stream != STDERR_FILENO || open("/dev/null", O_WRONLY | O_CLOEXEC) < 0))
            open("/", OPEN_PATH_ONLY | O_CLOEXEC);
}

void os_start_program(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc, (void)argv;
    occupy_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool os_pipe_is_broken(void) {
    return errno == EPIPE;
}

/* ---- The supervisor ---- */

enum phase {
    WORKING,
    UNINTERRUPTED,
    STOPPED
};

/* Memory that the parent and the child share. */
struct shared_state {
    _Atomic enum phase phase;
    char temporaries[MOST_OUTPUTS][OS_PATH_BYTES];
};

static struct shared_state unshared, *state = &unshared;

/* Signals that ask a program to end, and those that a fault raises. */
static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2};
static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

/* Stores the path in the first entry whose file does not exist. */
static void record_temporary(const char *path) {
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
        if (access(state->temporaries[i], F_OK) != 0) {
            snprintf(state->temporaries[i], OS_PATH_BYTES, "%s", path);
            return;
        }
    }
}

static bool change_phase(enum phase from, enum phase to) {
    return atomic_compare_exchange_strong(&state->phase, &from, to);
}

void os_begin_uninterrupted(void) {
    if (!change_phase(WORKING, UNINTERRUPTED))
        raise(SIGKILL); /* the parent is about to kill this process anyway */
}

void os_end_uninterrupted(void) {
    state->phase = WORKING;
}

static bool is_fault(int number) {
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        if (fault_signals[i] == number)
            return true;
    return false;
}

/* Whether the signal is ignored, as SIGHUP is under nohup. */
static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Returns the signal that ended the run, or 0 if the child exited by itself. */
static int wait_for_child(pid_t child, const sigset_t *awaited, int *status) {
    int received = 0;
    while (waitpid(child, status, WNOHANG) == 0) {
        int number = 0;
        if (received && change_phase(WORKING, STOPPED))
            kill(child, SIGKILL);
        if (received)
            os_sleep(1);
        else if (sigwait(awaited, &number) == 0 && number != SIGCHLD && !is_ignored(number))
            received = number;
    }
    return received ? received : WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
}

/* Ends by the signal itself, so that a shell sees it, and Ctrl-C also ends the calling script. */
static _Noreturn void end_by_signal(int number) {
    sigset_t alone;
    sigemptyset(&alone);
    sigaddset(&alone, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alone, NULL);
    raise(number);
    _exit(128 + number); /* process 1 of a container survives the signal */
}

static _Noreturn void supervise(pid_t child, const sigset_t *awaited, os_report_function *report) {
    int status = 0;
    int number = wait_for_child(child, awaited, &status);
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (*state->temporaries[i])
            unlink(state->temporaries[i]);
    if (number == 0)
        _exit(WEXITSTATUS(status));

    /* Reading a mapped page beyond the end of a truncated file raises SIGBUS. */
    if (is_fault(number))
        _exit(report(number == SIGBUS ? OS_MAPPING_FAULT : OS_CRASHED, strsignal(number)));
    char cause[128];
    snprintf(cause, sizeof cause, "signal %d (%s)%s", number, strsignal(number),
             number == SIGKILL ? ", which Linux also sends when memory runs out" : "");
    report(OS_STOPPED, cause);
    end_by_signal(number);
}

#ifdef __linux__
static void end_with_parent(pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
        raise(SIGKILL);
}

#else
static void *watch_parent(void *parent) {
    while (getppid() == (pid_t)(intptr_t)parent)
        os_sleep(100);
    raise(SIGKILL);
    return NULL;
}

static void end_with_parent(pid_t parent) {
    os_thread watcher;
    os_thread_start(&watcher, watch_parent, (void *)(intptr_t)parent);
}
#endif

/* An empty handler. Without one, macOS discards SIGCHLD even if sigwait is waiting for it. */
static void empty_handler(int number) {
    (void)number;
}

void os_supervise(os_report_function *report) {
    void *shared =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    state = shared;
    on_temporary_name = record_temporary;

    /* Stop signals stay blocked in the child, so no driver's handler can catch them. */
    sigset_t before, in_child, awaited;
    sigprocmask(SIG_SETMASK, NULL, &before);
    in_child = before;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&in_child, stop_signals[i]);
    awaited = in_child;
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        sigaddset(&awaited, fault_signals[i]);
    sigaddset(&awaited, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = empty_handler}, NULL);
    sigprocmask(SIG_SETMASK, &awaited, NULL);

    pid_t parent = getpid(), child = fork();
    if (child > 0)
        supervise(child, &awaited, report);
    signal(SIGCHLD, SIG_DFL); /* a driver may wait for a linker of its own */
    if (child == 0)
        end_with_parent(parent);
    /* If fork failed, the command runs unsupervised in this process. */
    sigprocmask(SIG_SETMASK, child == 0 ? &in_child : &before, NULL);
}
