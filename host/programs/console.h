/* Standard error: failures, notes and progress. Results go elsewhere. */
#ifndef CONSOLE_H
#define CONSOLE_H

#include "feedback.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_WRONG = 1,
    EXIT_USAGE = 2,
    EXIT_DEVICE = 3,
    EXIT_NOTHING_CHECKED = 77,
};

/* Prints one line and ends the program. */
_Noreturn void quit(enum exit_status status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends the program if a library call failed. */
void require(bitmill_status status, const bitmill_error *error);

/* The feedback for calls of host/intake/, whose notes it prints. `require_intake` takes the result
 * of such a call, and ends the program with its message if it failed. */
extern struct feedback console_feedback;
void require_intake(bool is_done);

/* Zeroed memory. Without it, the program ends. */
void *memory_for(size_t count, size_t size);

void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Settings for a library call that may show its progress, as "`activity`: 40%". */
bitmill_call call_with_progress(const char *activity);

enum verbosity {
    QUIET,
    NORMAL,
    VERBOSE
};

void set_verbosity(enum verbosity verbosity);
bool shows_notes(void);

/* The line of `quit`, for a caller who ends the program in another way. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* LLVM calls exit(1) inside a driver when a write fails, and 1 would mean a wrong result. After
 * this, any exit but through `leave` or `quit` gets a message and EXIT_DEVICE. */
void watch_for_foreign_exit(void);

_Noreturn void leave(enum exit_status status);

enum exit_status exit_status_for(bitmill_status status);

void verbose_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* A line that the next one replaces, shown only on a terminal and once work has taken a while. */
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
void progress_clear(void);

#endif
