#include "guard.h"

#include "face.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local struct {
    jmp_buf way_out;
    bitmill_status status;
    bridge_messages *messages;
} guard;

bitmill_status run_guarded(void (*work)(void *task), void *task, bridge_messages *messages) {
    guard.status = BITMILL_OK;
    guard.messages = messages;
    if (setjmp(guard.way_out) == 0)
        work(task);
    return guard.status;
}

static _Noreturn void give_up(bitmill_status status, const char *message) {
    snprintf(guard.messages->error, sizeof guard.messages->error, "%s", message);
    guard.status = status;
    longjmp(guard.way_out, 1);
}

void quit(enum exit_status status, const char *format, ...) {
    char message[sizeof guard.messages->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    give_up(status == EXIT_USAGE ? BITMILL_INVALID_ARGUMENT : BITMILL_DEVICE_FAILED, message);
}

void refuse_file(const char *message) {
    give_up(BITMILL_BAD_FILE, message);
}

void require(bitmill_status status, const bitmill_error *error) {
    if (status != BITMILL_OK)
        give_up(status, error->message);
}

void *memory_for(size_t count, size_t size) {
    void *memory = calloc(larger(count, 1), larger(size, 1));
    if (!memory)
        give_up(BITMILL_OUT_OF_MEMORY, "the rows do not fit in this machine's memory");
    return memory;
}

void note(const char *format, ...) {
    char *notes = guard.messages->notes;
    size_t used = strlen(notes);
    if (used > 0 && used + 1 < sizeof guard.messages->notes)
        notes[used++] = '\n';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notes + used, sizeof guard.messages->notes - used, format, arguments);
    va_end(arguments);
    guard.messages->has_warning |= strstr(notes + used, "warning: ") == notes + used;
}

bitmill_call call_with_progress(const char *activity) {
    (void)activity;
    return (bitmill_call){.struct_size = sizeof(bitmill_call)};
}
