/* The supervisor needs no second process on Windows. Ctrl-C arrives on a thread of its own, an
 * exception filter catches crashes, and the system deletes the temporary files however the process
 * ends. */
#include "os_program.h"

#include "shared.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <signal.h>

/* ---- The arguments and the console ---- */

/* The console outlives the program, so its settings are put back. */
static UINT old_code_page;
static DWORD old_mode;

static void restore_console(void) {
    if (old_code_page)
        SetConsoleOutputCP(old_code_page);
    if (old_mode)
        SetConsoleMode(handle_of(OS_STANDARD_ERROR), old_mode);
}

static void prepare_console(void) {
    HANDLE messages = handle_of(OS_STANDARD_ERROR);
    if (GetConsoleMode(messages, &old_mode)) /* for the line that shows progress */
        SetConsoleMode(messages, old_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    if (old_mode || os_is_terminal(OS_STANDARD_OUTPUT)) {
        old_code_page = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
    atexit(restore_console);
}

/* Converts the arguments to UTF-8. Those that main receives are in the system's code page, which
 * may lack some characters. */
static void convert_arguments(int *argc, char ***argv) {
    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    char **converted = wide ? calloc((size_t)count + 1, sizeof *converted) : NULL;
    for (int i = 0; converted && i < count; i++) {
        size_t room = 3 * wcslen(wide[i]) + 1;
        if (!(converted[i] = malloc(room)))
            abort();
        to_utf8(wide[i], converted[i], room);
    }
    if (!converted)
        abort();
    *argc = count;
    *argv = converted;
    LocalFree(wide);
}

void os_start_program(int *argc, char ***argv) {
    convert_arguments(argc, argv);
    for (int stream = OS_STANDARD_INPUT; stream <= OS_STANDARD_ERROR; stream++)
        _setmode(stream, _O_BINARY);
    setvbuf(stderr, NULL, _IONBF, 0);
    prepare_console();
}

/* The C runtime does not set EPIPE for every kind of broken pipe. */
bool os_pipe_is_broken(void) {
    return errno == EPIPE || _doserrno == ERROR_NO_DATA || _doserrno == ERROR_PIPE_NOT_CONNECTED;
}

/* ---- The supervisor ---- */

static os_report_function *report_ending;
static SRWLOCK uninterrupted = SRWLOCK_INIT;

void os_begin_uninterrupted(void) {
    AcquireSRWLockExclusive(&uninterrupted);
}

void os_end_uninterrupted(void) {
    ReleaseSRWLockExclusive(&uninterrupted);
}

/* Other threads may hold any lock, so no stream is flushed and no library is unloaded. */
static void end_now(enum os_ending ending, const char *cause) {
    UINT status = (UINT)report_ending(ending, cause);
    restore_console();
    TerminateProcess(GetCurrentProcess(), ending == OS_STOPPED ? CONTROL_C_EXIT : status);
}

static BOOL WINAPI on_console_event(DWORD event) {
    os_begin_uninterrupted();
    end_now(OS_STOPPED, event == CTRL_C_EVENT       ? "Ctrl-C"
                        : event == CTRL_BREAK_EVENT ? "Ctrl-Break"
                                                    : "the closing of its console");
    return TRUE;
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    DWORD code = exception->ExceptionRecord->ExceptionCode;
    char cause[32];
    snprintf(cause, sizeof cause, "exception 0x%08lX", code);
    end_now(code == EXCEPTION_IN_PAGE_ERROR ? OS_MAPPING_FAULT : OS_CRASHED, cause);
    return EXCEPTION_CONTINUE_SEARCH;
}

static void on_abort(int number) {
    (void)number;
    end_now(OS_CRASHED, "aborted");
}

void os_supervise(os_report_function *report) {
    report_ending = report;
    SetThreadStackGuarantee(&(ULONG){64 * KIB}); /* to report an overflow of the stack */
    SetConsoleCtrlHandler(on_console_event, TRUE);
    SetUnhandledExceptionFilter(on_exception);
    signal(SIGABRT, on_abort);
}
