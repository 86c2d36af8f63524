/* A command's use of the device: opening it, calling the library, and printing a summary. These
 * functions exit on failure. */
#ifndef RUNNER_H
#define RUNNER_H

#include "options.h"
#include "reference.h"

struct runner {
    bitmill_context *context;
    bitmill_device_info device;
    bool verifies;
    bool prints_plan;

    /* For each library call: pass these two, then its status to runner_record. */
    bitmill_call call;
    bitmill_error error;

    bitmill_report report, total;
    struct comparison comparison;
    const char *dump_folder;
};

/* The struct must not be moved until it is closed. */
void runner_open(struct runner *runner, const struct options *options);

/* The callback that serves --verbose and --dump-kernels. `user` is the runner. */
void runner_on_build(void *user, const bitmill_build *build);

void runner_record(struct runner *runner, bitmill_status status);

/* Exits if `comparison` found a wrong element. `first` is added to the index in the message. */
void runner_require_correct(const struct runner *runner, size_t first);

/* Prints the device, variant, time and rate, for `work` in `unit`. */
void runner_summarise(const struct runner *runner, double work, const char *unit);

void runner_close(struct runner *runner);

#endif
