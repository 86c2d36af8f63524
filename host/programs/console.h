/* Standard error: failures, notes and progress. Results go elsewhere. This is also the command's
 * side of face.h, where giving up ends the program. */
#ifndef CONSOLE_H
#define CONSOLE_H

#include "face.h"

enum verbosity {
    QUIET,
    NORMAL,
    VERBOSE
};

void set_verbosity(enum verbosity verbosity);

/* Otherwise the next file would take a closed stream's number, and get what is meant for that. */
void occupy_closed_streams(void);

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
