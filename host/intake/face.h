/* What this layer asks of the face that it serves: the command, or the Python package.
 *
 * To give up is not to return. The command then ends, and Python raises an exception. So that
 * Python leaks nothing, keep what you allocate within the caller's reach, or free it first.
 * Threads may be here at once. Messages name options, which Python rewords as keywords. */
#ifndef FACE_H
#define FACE_H

#include "basics.h"

#include <bitmill/call.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_WRONG = 1,
    EXIT_USAGE = 2,
    EXIT_DEVICE = 3,
    EXIT_NOTHING_CHECKED = 77,
};

/* Gives up, with one line. */
_Noreturn void quit(enum exit_status status, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same for a file that cannot be read, or is malformed. */
_Noreturn void refuse_file(const char *message);

/* Gives up if a library call failed. */
void require(bitmill_status status, const bitmill_error *error);

/* Zeroed memory, or it gives up. */
void *memory_for(size_t count, size_t size);

/* One that starts with "warning: " is a warning in Python too. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Settings for a library call that may show its progress, as "`activity`: 40%". */
bitmill_call call_with_progress(const char *activity);

#endif
