#include "commands.h"
#include "console.h"
#include "platform_probes.h"
#include "reports/tables.h"
#include "reports/text.h"
#include "survey.h"
#include "values.h"

static struct number_list list_option(const struct options *options, enum option_id id,
                                      const char *fallback, size_t least) {
    const char *rule = least ? "up to 64 different whole numbers from 1, such as 1,2,4"
                             : "up to 64 different whole numbers from 0, such as 0,1,2";
    const char *text = is_set(options, id) ? options->values[id] : fallback;
    struct number_list list = parse_list(id, text, ",", least, rule);
    for (size_t i = 0; i < list.count; i++)
        for (size_t j = 0; j < i; j++)
            if (list.values[i] == list.values[j])
                quit(EXIT_USAGE, "--%s is '%s'; it must be %s", option_name(id), text, rule);
    return list;
}

static struct result *probe(struct survey *survey, bitmill_bandwidth_args args, const char *axis,
                            size_t position) {
    struct result *result =
        survey_run(survey, &bandwidth_suite, survey->options->values[OPTION_VARIANT],
                   &(struct test_case){.bandwidth = args});
    result->ceiling = (enum ceiling)(READ_CEILING + args.access);
    result->axis = axis;
    result->position = position;
    snprintf(result->outcome.label, sizeof result->outcome.label, "%s,%s=%zu",
             ceiling_name(result->ceiling), axis, position);
    return result;
}

static void sweep(struct survey *survey, const struct number_list *list, bool strides,
                  size_t bytes) {
    for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_WRITE; access++)
        for (size_t i = 0; i < list->count; i++)
            probe(survey,
                  (bitmill_bandwidth_args){.access = access,
                                           .count = bytes / sizeof(float),
                                           .stride = strides ? list->values[i] : 1,
                                           .offset = strides ? 0 : list->values[i]},
                  strides ? "stride" : "offset", list->values[i]);
}

/* Reads each working set over and over, for long enough that launching does not count. */
static void sweep_working_sets(struct survey *survey, size_t bytes) {
    /* Below 64 KiB, a GPU's groups have too little to read to show their speed. */
    bool on_gpu = survey->runner.device.type == BITMILL_DEVICE_GPU;
    size_t traffic = on_gpu ? 2 * bytes : bytes;
    for (size_t size = (on_gpu ? 64 : 16) * KIB; size <= bytes; size *= 2)
        probe(survey,
              (bitmill_bandwidth_args){.count = size / sizeof(float), .passes = traffic / size},
              "size", size);
}

/* Each launch makes enough loads that its own cost does not count. A device with a problem, such as
 * llvmpipe, may end longer loops than a GPU gets. */
static struct result *measure_load_latency(struct survey *survey, enum memory_access access,
                                           size_t bytes) {
    bool on_cpu =
        survey->runner.device.type == BITMILL_DEVICE_CPU && !survey->runner.device.problem[0];
    /* An odd count does not bring the walk back to its start, where an idle kernel leaves it. */
    unsigned steps = !on_cpu ? 60001 : bytes <= MIB ? 1000001 : 200001;
    return survey_run(
        survey, &memory_suite, NULL,
        &(struct test_case){
            .memory = {.access = access, .bytes = bytes, .groups = 1, .steps = steps}});
}

static void sweep_latencies(struct survey *survey, size_t bytes) {
    /* A link is a 32-bit index. */
    for (size_t size = 16 * KIB; size <= smaller(bytes, 16 * GIB); size *= 2) {
        struct result *result = measure_load_latency(survey, CHASE_GLOBAL, size);
        result->ceiling = READ_CEILING;
        result->axis = "latency";
        result->position = size;
    }
}

static void measure_local_memory(struct survey *survey) {
    const bitmill_device_info *device = &survey->runner.device;
    size_t groups = (size_t)device->compute_units * (device->type == BITMILL_DEVICE_CPU ? 4 : 16);
    survey_run(survey, &memory_suite, NULL,
               &(struct test_case){.memory = {.access = READ_LOCAL,
                                              .bytes = LOCAL_PROBE_BYTES,
                                              .groups = groups,
                                              .steps = 4095}});
    measure_load_latency(survey, CHASE_LOCAL, LOCAL_PROBE_BYTES);
}

static void measure_host_link(struct survey *survey, size_t bytes) {
    for (unsigned way = 0; way < 4; way++) {
        struct transfer_case transfer = {smaller(bytes, 128 * MIB), .to_device = way < 2,
                                         .pinned = way % 2};
        bool zero_copy = false;
        struct result *result =
            report_add(&survey->report, measure_transfer(&survey->harness, transfer, &zero_copy));
        result->zero_copy = zero_copy;
        result->ceiling = transfer.to_device ? WRITE_CEILING : READ_CEILING;
    }
    report_add(&survey->report, measure_latency(&survey->harness));
}

static int run(const struct options *options) {
    if (options->operand_count)
        quit(EXIT_USAGE, "bandwidth takes no arguments, but was given '%s'", options->operands[0]);
    struct number_list offsets = list_option(options, OPTION_OFFSETS, "0,1,2,4,8,16,32", 0);
    struct number_list strides = list_option(options, OPTION_STRIDES, "1,2,4,8,16,32", 1);
    size_t bytes = size_option(options, OPTION_SIZE, 0);
    const char *variant = options->values[OPTION_VARIANT];
    struct options alone = *options;
    alone.operands = (const char *[]){"bandwidth"};
    alone.operand_count = 1;
    check_selection(&alone, OPTION_VARIANT);

    struct survey survey;
    survey_open(&survey, options, 0.06);
    require_variant(&survey, &bandwidth_operation);
    if (bytes != survey_fit(&survey, bytes))
        quit(EXIT_USAGE,
             "--size is '%s', which is too large; on this device it must be at most about %s",
             options->values[OPTION_SIZE], format_bytes(survey_fit(&survey, (size_t)1 << 50)).text);
    bytes = bytes ? bytes : survey_uncached_bytes(&survey);

    for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_COPY; access++)
        survey_peak(&survey, variant, access, bytes);
    sweep(&survey, &offsets, false, bytes);
    sweep(&survey, &strides, true, bytes);
    sweep_working_sets(&survey, bytes);
    sweep_latencies(&survey, bytes);
    measure_local_memory(&survey);
    measure_host_link(&survey, bytes);
    return survey_close(&survey, print_rate_table);
}

const struct command bandwidth_command = {
    "bandwidth",
    "measure the device's memory",
    "  bitmill bandwidth [--offsets LIST] [--strides LIST] [--size 1GiB] [--plot FILE.svg] "
    "[--json]\n\n"
    "Measures the peak read, write and copy rates, accesses to single floats at each offset and\n"
    "stride, the read rate and load latency for each working set size, local memory, host\n"
    "transfers, and the time to launch a kernel. Rates count the bytes that the kernel asked for.\n"
    "A CPU accesses neighbouring floats as a vector, much as a GPU coalesces them.\n",
    {OPTION_OFFSETS, OPTION_STRIDES, OPTION_SIZE, OPTION_PLOT, OPTION_SEED, OPTION_JSON},
    run};
