/* Records errors, and passes notes to the front end. */
#include "feedback.h"

#include "basics.h"
#include "os_memory.h"

#include <stdarg.h>
#include <stdlib.h>

void record_failure(struct feedback *feedback, bitmill_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(feedback->message, sizeof feedback->message, format, arguments);
    va_end(arguments);
    feedback->status = status;
}

void send_note(const struct feedback *feedback, const char *format, ...) {
    if (!feedback->on_note)
        return;
    char text[sizeof feedback->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    feedback->on_note(feedback->user, text);
}

bool library_ok(bitmill_status status, const bitmill_error *error, struct feedback *feedback) {
    if (status != BITMILL_OK)
        record_failure(feedback, status, "%s", error->message);
    return status == BITMILL_OK;
}

bool reading_ok(struct input *input, struct feedback *feedback) {
    if (!input_ok(input))
        record_failure(feedback, BITMILL_BAD_FILE, "%s", input->diagnosis.error);
    else if (input->diagnosis.note[0])
        send_note(feedback, "%s", input->diagnosis.note);
    input->diagnosis.note[0] = '\0';
    return input_ok(input);
}

void *allocate_items(size_t count, size_t size, struct feedback *feedback) {
    void *memory = calloc(larger(count, 1), larger(size, 1));
    if (!memory)
        record_failure(feedback, BITMILL_OUT_OF_MEMORY,
                       "%zu items of %zu bytes do not fit in this machine's memory", count, size);
    else if (count * size >= 4 * MIB) /* faults on small pages take longer than filling them */
        os_prefer_huge_pages(memory, count * size);
    return memory;
}
