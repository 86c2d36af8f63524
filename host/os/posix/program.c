/* A command runs in a child process, and the first process only waits for it. Signal handlers would
 * not do: a driver's compiler puts its own in their place, and a crash may leave none able to run.
 * However the child ends, the parent can still say why, and remove its temporary files. */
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

/* A closed stream gets a folder, since reading or writing that fails too. But LLVM aborts if it
 * cannot write a warning, so standard error gets a sink. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            (stream != STDERR_FILENO || open("/dev/null", O_WRONLY | O_CLOEXEC) < 0))
            open("/", ONLY_AS_PATH | O_CLOEXEC);
}

void os_start_program(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc, (void)argv;
    occupy_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool os_reader_has_gone(void) {
    return errno == EPIPE;
}

/* ---- The supervisor ---- */

enum phase {
    WORKING,
    UNINTERRUPTED,
    STOPPED
};

/* What both processes see. */
struct ledger {
    _Atomic enum phase phase;
    char temporaries[MOST_OUTPUTS][OS_PATH_BYTES];
};

static struct ledger unshared, *ledger = &unshared;

/* Signals that ask a program to end, and those that a fault raises. */
static const int requests[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2};
static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

/* Takes the place of a name that no file has any more. */
static void record_temporary(const char *path) {
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
        if (access(ledger->temporaries[i], F_OK) != 0) {
            snprintf(ledger->temporaries[i], OS_PATH_BYTES, "%s", path);
            return;
        }
    }
}

static bool change_phase(enum phase from, enum phase to) {
    return atomic_compare_exchange_strong(&ledger->phase, &from, to);
}

void os_begin_uninterrupted(void) {
    if (!change_phase(WORKING, UNINTERRUPTED))
        raise(SIGKILL); /* as the parent is about to do */
}

void os_end_uninterrupted(void) {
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

static _Noreturn void supervise(pid_t child, const sigset_t *awaited, os_report_function *report) {
    int status = 0;
    int number = wait_for_child(child, awaited, &status);
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (*ledger->temporaries[i])
            unlink(ledger->temporaries[i]);
    if (number == 0)
        _exit(WEXITSTATUS(status));

    /* A mapped page raises SIGBUS once its file no longer has it. */
    if (is_fault(number))
        _exit(report(number == SIGBUS ? OS_LOST_PAGE : OS_CRASHED, strsignal(number)));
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

/* macOS discards a signal whose action is to do nothing, even if sigwait is waiting for it. */
static void keep_signal(int number) {
    (void)number;
}

void os_supervise(os_report_function *report) {
    void *shared =
        mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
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
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = keep_signal}, NULL);
    sigprocmask(SIG_SETMASK, &awaited, NULL);

    pid_t parent = getpid(), child = fork();
    if (child > 0)
        supervise(child, &awaited, report);
    signal(SIGCHLD, SIG_DFL); /* a driver may wait for a linker of its own */
    if (child == 0)
        end_with_parent(parent);
    /* Where no process can be started, the command runs in this one. */
    sigprocmask(SIG_SETMASK, child == 0 ? &in_child : &before, NULL);
}
