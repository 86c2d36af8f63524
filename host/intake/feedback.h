/* How this layer reports to its front end, which is the command or the Python package.
 *
 * A function that takes a `struct feedback` returns false if it fails, and leaves the status and
 * the message there. Messages name options through option_names.h. The layer keeps no state, so
 * threads may use it at once. */
#ifndef FEEDBACK_H
#define FEEDBACK_H

#include "input.h"
#include "option_names.h"

#include <bitmill/call.h>

struct feedback {
    bitmill_status status;
    char message[1024];

    /* Receives notes on how the input was read. A note is never a warning, because ambiguous input
     * is refused. May be NULL. */
    void (*on_note)(void *user, const char *text);
    void *user;
};

/* Records a failure. REFUSE is for a bad argument or bad input, and has the value false. */
void record_failure(struct feedback *feedback, bitmill_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define REFUSE(feedback, ...)                                                                      \
    (record_failure(feedback, BITMILL_INVALID_ARGUMENT, __VA_ARGS__), false)

void send_note(const struct feedback *feedback, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a call of the library succeeded. */
bool library_ok(bitmill_status status, const bitmill_error *error, struct feedback *feedback);

/* Whether reading has gone well so far. Passes on the reader's error or its note. */
bool reading_ok(struct input *input, struct feedback *feedback);

/* Zeroed memory, or NULL with the failure recorded. */
void *allocate_items(size_t count, size_t size, struct feedback *feedback);

#endif
