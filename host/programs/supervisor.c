/* Explains why a command crashed or was stopped. */
#include "supervisor.h"

#include "console.h"
#include "os_program.h"
#include "watched_inputs.h"

static const char *crash_advice =
    "most likely in the OpenCL driver; if memory was short, free some or lower --device-memory, "
    "and else try --portable or another --device";

static int report_ending(enum os_ending ending, const char *cause) {
    const char *changed = ending == OS_MAPPING_FAULT ? first_changed_input() : NULL;
    if (changed)
        print_error("%s: " CHANGED_WHILE_READ, changed);
    else if (ending == OS_STOPPED)
        print_error("stopped by %s", cause);
    else
        print_error("crashed (%s), %s", cause, crash_advice);
    return changed ? EXIT_USAGE : EXIT_DEVICE;
}

int run_supervised(const struct command *command, const struct options *options) {
    if (command->crash_advice)
        crash_advice = command->crash_advice;
    watch_inputs(options);
    os_supervise(report_ending);
    return command->run(options);
}
