/* Prints errors, notes and progress on standard error. Results go through output.h. */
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

/* Pass this to the functions of host/intake/, and their notes are printed. `require_intake` takes
 * such a function's result, and exits with its message if it failed. */
extern struct feedback console_feedback;
void require_intake(bool is_done);

/* Allocates zeroed memory, or exits. */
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

/* Prints an error as `quit` does, but returns. */
void print_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* LLVM calls exit(1) inside a driver when a write fails, and status 1 would mean a wrong result.
 * After this call, any exit other than through `exit_program` or `quit` prints a message and has
 * the status EXIT_DEVICE. */
void watch_for_foreign_exit(void);

_Noreturn void exit_program(enum exit_status status);

enum exit_status exit_status_for(bitmill_status status);

void verbose_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Shows a line that the next call overwrites. It appears only on a terminal, after half a
 * second. */
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
void progress_clear(void);

#endif
