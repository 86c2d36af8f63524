/* Standard error: failures, notes and progress. Results go elsewhere. */
#ifndef CONSOLE_H
#define CONSOLE_H

#include "basics.h"

#include <bitmill/call.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_WRONG = 1,
    EXIT_USAGE = 2,
    EXIT_DEVICE = 3,
    EXIT_NOTHING_CHECKED = 77,
};

enum verbosity {
    QUIET,
    NORMAL,
    VERBOSE
};

void set_verbosity(enum verbosity verbosity);

/* LLVM calls exit(1) inside a driver when a write fails, and 1 would mean a wrong result. After
 * this, any exit but through `leave` or `quit` gets a message and EXIT_DEVICE. */
void watch_for_foreign_exit(void);

_Noreturn void leave(enum exit_status status);

/* One line, then the end of the program. */
_Noreturn void quit(enum exit_status status, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same for a file that cannot be read, or is malformed. */
_Noreturn void refuse_file(const char *message);

enum exit_status exit_status_for(bitmill_status status);

/* Ends the program if a library call failed. */
void require(bitmill_status status, const bitmill_error *error);

/* Zeroed memory, or the end of the program. */
void *memory_for(size_t count, size_t size);

void note(const char *format, ...) PRINTF_LIKE(1, 2);
void verbose_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* A line that the next one replaces, shown only on a terminal and once work has taken a while. */
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
void progress_clear(void);

/* Settings for a library call that show its progress, as "`activity`: 40%". */
bitmill_call call_with_progress(const char *activity);

#endif
