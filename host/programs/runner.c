/* Opens the device for a command, and reports the time and verification of its library calls. */
#include "runner.h"

#include "console.h"
#include "files.h"
#include "os_files.h"
#include "os_memory.h"
#include "output.h"
#include "reports/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The steps of reference work (several seconds' worth) beyond which --verify checks a sample. */
#define VERIFY_BUDGET 2e10

static void on_note(void *user, const char *text) {
    (void)user;
    note("%s", text);
}

static void dump(const char *folder, const char *name, const char *extension, const char *text) {
    char path[OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s.%s", folder, name, extension);
    struct output output = output_open(path);
    fputs(text, output.file);
    output_commit(&output);
}

void runner_on_build(void *user, const bitmill_build *build) {
    const char *folder = ((const struct runner *)user)->dump_folder;
    verbose_note("%s %s in %s: %s", build->succeeded ? "built" : "could not build", build->name,
                 format_seconds(build->seconds).text, build->options);
    if (!folder)
        return;
    dump(folder, build->name, "cl", build->source);
    dump(folder, build->name, "options", build->options);
    dump(folder, build->name, "log", build->log);
    if (build->ptx)
        dump(folder, build->name, "ptx", build->ptx);
}

/* Adds "and N more" to the device's name, so that a rate is not attributed to one device. */
static void name_other_devices(struct runner *runner) {
    size_t others = bitmill_context_device_count(runner->context) - 1;
    char *name = runner->device.name;
    size_t used = smaller(strlen(name), sizeof runner->device.name - sizeof " and 99 more");
    if (others > 0)
        snprintf(name + used, sizeof runner->device.name - used, " and %zu more", others);
}

/* A driver that cannot load under ulimit -v looks missing or broken, so mention the limit. */
static void report_address_limit(const bitmill_error *error) {
    size_t limit = os_address_limit();
    if (limit != SIZE_MAX)
        quit(EXIT_DEVICE, "%s; or else the %s that ulimit -v allows is too little for a driver",
             error->message, format_bytes(limit).text);
}

void runner_open(struct runner *runner, const struct options *options) {
    check_array_names(options);
    *runner = (struct runner){
        .device.struct_size = sizeof runner->device,
        .verifies = is_set(options, OPTION_VERIFY),
        .call = {sizeof runner->call, options->values[OPTION_VARIANT], .report = &runner->report},
        .prints_plan = is_set(options, OPTION_VERBOSE),
        .report.struct_size = sizeof runner->report,
        .comparison.budget = VERIFY_BUDGET,
        .dump_folder = options->values[OPTION_DUMP_KERNELS]};
    if (runner->dump_folder && !*runner->dump_folder)
        runner->dump_folder = ".";
    if (runner->dump_folder && !os_make_folder(runner->dump_folder))
        quit(EXIT_USAGE, "--dump-kernels: %s cannot be made: %s", runner->dump_folder,
             strerror(errno));
    bitmill_context_options settings = {sizeof settings,
                                        options->values[OPTION_DEVICE],
                                        .portable = is_set(options, OPTION_PORTABLE),
                                        .on_note = on_note,
                                        .on_build = runner_on_build,
                                        .user = runner,
                                        .devices = options->values[OPTION_DEVICES]};
    bitmill_status status = bitmill_context_create(&settings, &runner->context, &runner->error);
    if (status == BITMILL_NO_DEVICE)
        report_address_limit(&runner->error);
    if (status == BITMILL_OK)
        status = bitmill_context_device(runner->context, &runner->device, &runner->error);
    require(status, &runner->error);
    make_device_printable(&runner->device);
    name_other_devices(runner);
}

void runner_record(struct runner *runner, bitmill_status status) {
    require(status, &runner->error);
    if (!runner->total.variant)
        runner->total.variant = runner->report.variant;
    if (runner->prints_plan && runner->report.plan[0])
        note("plan: %s", runner->report.plan);
    runner->total.build_seconds += runner->report.build_seconds;
    runner->total.transfer_seconds += runner->report.transfer_seconds;
    runner->total.device_seconds += runner->report.device_seconds;
}

void runner_require_correct(const struct runner *runner, size_t first) {
    const struct comparison *comparison = &runner->comparison;
    if (comparison->out_of_memory)
        quit(EXIT_USAGE, "--verify needs more memory than there is");
    if (comparison->failed)
        quit(EXIT_WRONG, "verification failed on %s, variant %s: element %zu is %s, not %s",
             runner->device.name, runner->report.variant, first + comparison->index,
             comparison->actual, comparison->expected);
}

void runner_summarise(const struct runner *runner, double work, const char *unit) {
    const bitmill_report *total = &runner->total;
    double rate = total->device_seconds > 0 ? work / total->device_seconds : 0;
    note("%s, variant %s: %s, %s (build %s, transfers %s)%s", runner->device.name, total->variant,
         format_seconds(total->device_seconds).text, format_rate(rate, unit).text,
         format_seconds(total->build_seconds).text, format_seconds(total->transfer_seconds).text,
         !runner->verifies            ? ""
         : runner->comparison.sampled ? ", verified on the edges and a sample"
                                      : ", verified");
}

void runner_close(struct runner *runner) {
    bitmill_context_destroy(runner->context);
}
