/* `bitmill run`: builds a user's kernel, runs it, and compares its vendor and portable builds. */
#include "commands.h"
#include "console.h"
#include "files.h"
#include "os_files.h"
#include "os_process.h"
#include "output.h"
#include "reports/text.h"
#include "run/execution.h"
#include "runner.h"
#include "supervisor.h"
#include "values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct kernel_file {
    const char *path;
    char *source, *options;
};

/* One build of the file, and its kernel's results. */
struct build {
    struct runner *runner;
    const char *name; /* "vendor" or "portable" */
    char *ptx;        /* NULL unless NVIDIA's driver built it */
    double seconds;
    bool showed_errors; /* the build failed, and its log was printed */
    struct execution execution;
};

static char *copy_text(const char *text) {
    return memcpy(memory_for(strlen(text) + 1, 1), text, strlen(text) + 1);
}

/* The driver receives the source as text, so it needs -I to find headers beside the file. */
static char *build_options(const struct options *options, const char *path, const char *source) {
    size_t room = strlen(path) + 64, position = 0;
    for (const char *own = NULL; (own = next_value(options, OPTION_BUILD_OPTIONS, &position));)
        room += strlen(own) + 1;
    char *text = memory_for(room, 1), *end = stpcpy(text, "-cl-kernel-arg-info");
    const char *quote = strchr(path, ' ') ? "\"" : "";
    if (strstr(source, "include \""))
        end += sprintf(end, " -I %s%.*s.%s", quote, (int)(os_base_name(path) - path), path, quote);
    position = 0;
    for (const char *own = NULL; (own = next_value(options, OPTION_BUILD_OPTIONS, &position));)
        end = stpcpy(stpcpy(end, " "), own);
    return text;
}

static struct kernel_file read_kernel_file(const struct options *options) {
    struct kernel_file file = {options->operands[0]};
    struct input input;
    open_input(&input, file.path);
    file.source = input_read_text(&input, &(size_t){0});
    check_input(&input);
    input_close(&input);
    file.options = build_options(options, file.path, file.source);
    return file;
}

static struct shape range_option(enum option_id id, const char *text) {
    struct shape range = {0};
    if (text && (!parse_extents(text, &range) || range.rank > 3))
        quit(EXIT_USAGE, "--%s is '%s'; it must be N, NxM or NxMxK, in whole numbers from 1",
             option_name(id), text);
    return range;
}

static struct invocation read_invocation(const struct options *options) {
    struct invocation invocation = {
        .kernel_name = options->operands[1],
        .global = range_option(OPTION_GLOBAL, required_option(options, OPTION_GLOBAL)),
        .local = range_option(OPTION_LOCAL, options->values[OPTION_LOCAL]),
        .argument_count = options->operand_count - 2,
        .once = is_set(options, OPTION_ONCE)};
    if (invocation.local.rank > 0 && invocation.local.rank != invocation.global.rank)
        quit(EXIT_USAGE, "--global is '%s' and --local is '%s'; they must have as many dimensions",
             options->values[OPTION_GLOBAL], options->values[OPTION_LOCAL]);
    invocation.arguments = memory_for(invocation.argument_count, sizeof *invocation.arguments);
    for (size_t i = 0; i < invocation.argument_count; i++)
        invocation.arguments[i] = parse_argument(options, options->operands[i + 2]);
    return invocation;
}

/* Prints the whole log of a failed build. With --verbose, also that of a successful one. */
static void on_build(void *user, const bitmill_build *done) {
    struct build *build = user;
    bitmill_build named = *done;
    named.name = build->name;
    runner_on_build(build->runner, &named);
    build->seconds = done->seconds;
    build->ptx = done->ptx ? copy_text(done->ptx) : NULL;
    for (const char *line = done->log; *(line += strspn(line, "\r\n"));) {
        size_t length = strcspn(line, "\r\n");
        (done->succeeded ? verbose_note : note)("%.*s", (int)length, line);
        build->showed_errors = !done->succeeded && shows_notes();
        line += length;
    }
}

static void report_time(const struct build *build, const struct invocation *invocation) {
    const struct timing *timing = &build->execution.timing;
    double bytes = 0;
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (invocation->arguments[i].kind == BUFFER_ARGUMENT)
            bytes += (double)argument_bytes(&invocation->arguments[i]);
    char runs[80] = "one run";
    if (timing->samples > 1)
        snprintf(runs, sizeof runs, "median of %zu runs, spread %.1f%%", timing->samples,
                 100 * timing->spread);
    note("%s, %s build, groups of %zu: %s, %s of arrays (%s%s; build %s)",
         build->runner->device.name, build->name, shape_count(&invocation->local),
         format_seconds(timing->seconds).text, format_rate(bytes / timing->seconds, "B/s").text,
         runs, timing->by_wall_clock ? ", wall clock" : "", format_seconds(build->seconds).text);
}

static struct build build_and_run(struct runner *runner, const struct kernel_file *file,
                                  struct invocation *invocation, bool portable) {
    struct build build = {runner, portable ? "portable" : "vendor"};
    cl_context context = bitmill_context_opencl(runner->context);
    bitmill_program_args args = {sizeof args,       file->source, file->path, file->options,
                                 runner->device.id, portable,     on_build,   &build};
    cl_program program = NULL;
    bitmill_status status = bitmill_build_program(context, &args, &program, &runner->error);
    const char *which =
        portable && has_vendor_helpers(&runner->device) ? "without vendor code, " : "";
    /* The library's message repeats the log's first error, so it is printed only without the log.
     */
    if (status == BITMILL_BUILD_FAILED && build.showed_errors)
        quit(EXIT_USAGE, "%s%s did not build", which, file->path);
    if (status == BITMILL_BUILD_FAILED)
        quit(EXIT_USAGE, "%s%s", which, runner->error.message);
    require(status, &runner->error);
    build.execution = execute(context, &runner->device, program, invocation);
    clReleaseProgram(program);
    report_time(&build, invocation);
    return build;
}

/* Without a tolerance, floats must have the same bits, except that all NaNs are alike. */
static bool elements_agree(const struct array *a, const struct array *b, size_t index,
                           double tolerance) {
    size_t bytes = a->type.bytes;
    if (!memcmp((char *)a->data + index * bytes, (char *)b->data + index * bytes, bytes))
        return true;
    if (a->type.kind != 'f')
        return false;
    double x = array_real(a, index), y = array_real(b, index);
    return (isnan(x) && isnan(y)) ||
           (tolerance > 0 && isfinite(x - y) && fabs(x - y) <= tolerance * fmax(fabs(x), fabs(y)));
}

static struct phrase element_phrase(const struct array *array, size_t index) {
    struct phrase phrase;
    uint64_t bits = 0;
    bool negative = false;
    if (array->type.kind != 'f' && array_integer(array, index, &bits, &negative))
        snprintf(phrase.text, sizeof phrase.text, "%s%" PRIu64, negative ? "-" : "",
                 negative ? -bits : bits);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*g", array->type.bytes > 4 ? 17 : 9,
                 array_real(array, index));
    return phrase;
}

static void compare_buffer(const struct argument *argument, void *vendor_result,
                           void *portable_result, double tolerance) {
    struct array vendor = argument->array, portable = argument->array;
    vendor.data = vendor_result;
    portable.data = portable_result;
    size_t first = 0, differences = 0;
    for (size_t i = 0; i < vendor.count; i++)
        if (!elements_agree(&vendor, &portable, i, tolerance) && differences++ == 0)
            first = i;
    if (differences > 0)
        quit(EXIT_WRONG,
             "the builds differ in %zu of the %zu elements of '%s': element %zu is %s with vendor "
             "code, and %s without",
             differences, vendor.count, argument->text, first, element_phrase(&vendor, first).text,
             element_phrase(&portable, first).text);
}

/* Runs the portable build too, and exits if its results differ. Returns the reason why nothing
 * could be compared, or NULL. */
static const char *compare_with_portable(const struct build *vendor, const struct kernel_file *file,
                                         struct invocation *invocation, double tolerance) {
    struct build portable = build_and_run(vendor->runner, file, invocation, true);
    size_t compared = 0;
    for (size_t i = 0; i < invocation->argument_count; i++) {
        if (vendor->execution.results[i] && portable.execution.results[i]) {
            compare_buffer(&invocation->arguments[i], vendor->execution.results[i],
                           portable.execution.results[i], tolerance);
            compared += invocation->arguments[i].array.count;
        }
    }
    bool is_same_code = vendor->ptx && portable.ptx && !strcmp(vendor->ptx, portable.ptx);
    execution_free(&portable.execution, invocation);
    free(portable.ptx);
    if (is_same_code)
        return "both builds are the same code; put your PTX under #ifdef BITMILL_PTX, and plain "
               "OpenCL C under #else";
    if (compared == 0)
        return "the kernel has no array to write to";
    note("the vendor and portable builds agree on all %zu elements", compared);
    return NULL;
}

static void open_outputs(const struct invocation *invocation, struct output outputs[MOST_OUTPUTS]) {
    size_t count = 0;
    for (size_t i = 0; i < invocation->argument_count; i++) {
        if (!invocation->arguments[i].output_path)
            continue;
        if (count == MOST_OUTPUTS)
            quit(EXIT_USAGE, "run writes at most %d outputs", MOST_OUTPUTS);
        outputs[count++] = output_open(invocation->arguments[i].output_path);
    }
}

static void write_outputs(const struct invocation *invocation, void *const *results,
                          struct output *outputs) {
    struct output *written[MOST_OUTPUTS];
    size_t count = 0;
    for (size_t i = 0; i < invocation->argument_count; i++) {
        const struct argument *argument = &invocation->arguments[i];
        const struct array *array = &argument->array;
        if (argument->output_path) {
            struct writer writer = output_writer(&outputs[count], array->type, &array->shape);
            writer_append(&writer, results[i], array->count);
            written[count] = &outputs[count];
            count++;
        } else if (results[i] && array->count > 0 &&
                   memcmp(results[i], array->data, argument_bytes(argument)) != 0) {
            note("the kernel wrote to its copy of %s; to keep that, pass inout:%s:OUTPUT",
                 argument->text, argument->text);
        }
    }
    output_commit_all(written, count);
}

static int run(const struct options *options) {
    if (options->operand_count < 2)
        quit(EXIT_USAGE, "run needs a .cl file and the name of a kernel; see bitmill run --help");
    forbid_option(options, OPTION_OUTPUT,
                  "is not for run; pass out:FILE:TYPE:COUNT as an argument");
    forbid_option(options, OPTION_VARIANT, "is not for run, whose kernel is your own");
    double tolerance = percent_option(options, OPTION_TOLERANCE, 0);
    struct kernel_file file = read_kernel_file(options);
    struct invocation invocation = read_invocation(options);
    struct output outputs[MOST_OUTPUTS];
    open_outputs(&invocation, outputs);

    /* NVIDIA's cache of builds would not notice a change in a header that the file includes. */
    os_set_variable("CUDA_CACHE_DISABLE", "1");
    struct runner runner;
    runner_open(&runner, options);
    const char *not_compared = is_set(options, OPTION_PORTABLE) ? "--portable allows only one build"
                               : !has_vendor_helpers(&runner.device)
                                   ? "this device has only the portable build"
                                   : NULL;
    struct build build = build_and_run(&runner, &file, &invocation, not_compared != NULL);
    if (!not_compared)
        not_compared = compare_with_portable(&build, &file, &invocation, tolerance);
    if (not_compared)
        note("nothing was compared: %s", not_compared);
    write_outputs(&invocation, build.execution.results, outputs);

    execution_free(&build.execution, &invocation);
    free(build.ptx);
    for (size_t i = 0; i < invocation.argument_count; i++)
        argument_free(&invocation.arguments[i]);
    free(invocation.arguments);
    free(file.source);
    free(file.options);
    runner_close(&runner);
    return not_compared && runner.verifies ? EXIT_NOTHING_CHECKED : EXIT_DONE;
}

const struct command run_command = {
    "run",
    "build, run and time a kernel of your own",
    "  bitmill run FILE.cl KERNEL --global N [--local N] ARG...\n\n"
    "The file may include bitmill's headers, such as <bitmill/bits.cl>. On a GPU it is built with\n"
    "and without vendor code, and the outputs of the two builds are compared.\n"
    "Exits 1 if they differ, and 2 if the file does not build or an ARG does not fit.\n"
    "A CPU has only one build, so nothing is compared there.\n"
    "\n"
    "Give one ARG for each parameter of the kernel:\n"
    "  in.npy                    an array to read\n"
    "  out:FILE.npy:TYPE:COUNT   an array of zeros, which is saved afterwards\n"
    "  inout:IN.npy:OUT.npy      an array to read, which is saved afterwards\n"
    "  TYPE:VALUE                a number, such as uint32:1024 or float32:0.5\n"
    "  local:TYPE:COUNT          local memory\n",
    {OPTION_GLOBAL, OPTION_LOCAL, OPTION_BUILD_OPTIONS, OPTION_ONCE, OPTION_TOLERANCE, OPTION_ARRAY,
     OPTION_DECIMAL, OPTION_HEADER, OPTION_COLUMNS, OPTION_ID_COLUMN},
    run,
    .meanings = {{OPTION_TOLERANCE, "P%",
                  "how far the floats of the two builds may differ (default 0)"},
                 {OPTION_VERIFY, NULL, "exit 77 if there are not two builds to compare"}},
    .unlisted = {OPTION_OUTPUT, OPTION_VARIANT},
    .crash_advice = "most likely in your kernel; see that it stays within its arrays, and within "
                    "its local memory at this --local"};
