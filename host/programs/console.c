/* Prints errors, notes and progress on standard error, and ends the program. */
#include "console.h"

#include "os_files.h"
#include "reports/text.h"
#include "setup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static enum verbosity chosen_verbosity = NORMAL;
static bool progress_is_shown;

void set_verbosity(enum verbosity verbosity) {
    chosen_verbosity = verbosity;
}

bool shows_notes(void) {
    return chosen_verbosity >= NORMAL;
}

void progress_clear(void) {
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

/* Text from users and drivers may hold control characters, but a message must stay one line. */
static void print_line(const char *format, va_list arguments) {
    char line[2048];
    vsnprintf(line, sizeof line, format, arguments);
    make_printable(line);
    progress_clear();
    fprintf(stderr, "bitmill: %s\n", line);
}

#define PRINT_IF(wanted, format)                                                                   \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        if (wanted)                                                                                \
            print_line(format, arguments);                                                         \
        va_end(arguments);                                                                         \
    } while (0)

static bool is_exiting;

void exit_program(enum exit_status status) {
    is_exiting = true;
    exit((int)status);
}

static void report_foreign_exit(void) {
    if (is_exiting)
        return;
    fputs("bitmill: the OpenCL driver ended the program; if it could not write a file, its kernel "
          "cache cannot grow: for PoCL, " MOVE_THE_KERNEL_CACHE "\n",
          stderr);
    _Exit(EXIT_DEVICE);
}

void watch_for_foreign_exit(void) {
    atexit(report_foreign_exit);
}

void print_error(const char *format, ...) {
    /* The supervised process may have drawn a progress line. */
    progress_is_shown = os_is_terminal(OS_STANDARD_ERROR);
    PRINT_IF(true, format);
}

void quit(enum exit_status status, const char *format, ...) {
    PRINT_IF(true, format);
    exit_program(status);
}

void note(const char *format, ...) {
    PRINT_IF(shows_notes(), format);
}

void verbose_note(const char *format, ...) {
    PRINT_IF(chosen_verbosity >= VERBOSE, format);
}

enum exit_status exit_status_for(bitmill_status status) {
    bool is_about_a_file = status == BITMILL_BAD_FILE || status == BITMILL_IO_FAILED;
    bool is_about_usage = status == BITMILL_INVALID_ARGUMENT || status == BITMILL_UNSUPPORTED;
    return is_about_a_file || is_about_usage ? EXIT_USAGE : EXIT_DEVICE;
}

void require(bitmill_status status, const bitmill_error *error) {
    if (status != BITMILL_OK)
        quit(exit_status_for(status), "%s", error->message);
}

static void print_note(void *user, const char *text) {
    (void)user;
    note("%s", text);
}

struct feedback console_feedback = {.on_note = print_note};

/* host/intake/ uses no device, so even running out of memory counts as an input error. */
void require_intake(bool is_done) {
    if (!is_done)
        quit(EXIT_USAGE, "%s", console_feedback.message);
}

void *memory_for(size_t count, size_t size) {
    void *memory = allocate_items(count, size, &console_feedback);
    if (!memory)
        quit(EXIT_USAGE, "%s", console_feedback.message);
    return memory;
}

void progress(const char *format, ...) {
    static double next_at;
    if (next_at == 0)
        next_at = wall_seconds() + 0.5;
    if (chosen_verbosity == QUIET || wall_seconds() < next_at || !os_is_terminal(OS_STANDARD_ERROR))
        return;
    next_at = wall_seconds() + 0.1;
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r\033[K%s", line);
    progress_is_shown = true;
}

static bool show_fraction(void *activity, double fraction) {
    progress("%s: %.0f%%", (const char *)activity, 100 * fraction);
    return true;
}

bitmill_call call_with_progress(const char *activity) {
    return (bitmill_call){.struct_size = sizeof(bitmill_call),
                          .on_progress = show_fraction,
                          .user = (void *)activity};
}
