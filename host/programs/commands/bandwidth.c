/* `bitmill bandwidth`: measures the device's memory. */
#include "commands.h"
#include "console.h"
#include "platform_probes.h"
#include "reports/tables.h"
#include "reports/text.h"
#include "test_run.h"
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

static struct result *probe(struct test_run *test_run, bitmill_bandwidth_args args,
                            const char *axis, size_t position) {
    struct result *result =
        run_and_record(test_run, &bandwidth_suite, test_run->options->values[OPTION_VARIANT],
                       &(struct test_case){.bandwidth = args});
    result->ceiling = (enum ceiling)(READ_CEILING + args.access);
    result->axis = axis;
    result->position = position;
    snprintf(result->outcome.label, sizeof result->outcome.label, "%s,%s=%zu",
             ceiling_name(result->ceiling), axis, position);
    return result;
}

static void sweep(struct test_run *test_run, const struct number_list *list, bool strides,
                  size_t bytes) {
    for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_WRITE; access++)
        for (size_t i = 0; i < list->count; i++)
            probe(test_run,
                  (bitmill_bandwidth_args){.access = access,
                                           .count = bytes / sizeof(float),
                                           .stride = strides ? list->values[i] : 1,
                                           .offset = strides ? 0 : list->values[i]},
                  strides ? "stride" : "offset", list->values[i]);
}

/* Reads each working set repeatedly, for long enough that the launch time is negligible. */
static void sweep_working_sets(struct test_run *test_run, size_t bytes) {
    /* Below 64 KiB, a GPU's groups have too little to read to show their speed. */
    bool on_gpu = test_run->runner.device.type == BITMILL_DEVICE_GPU;
    size_t traffic = on_gpu ? 2 * bytes : bytes;
    for (size_t size = (on_gpu ? 64 : 16) * KIB; size <= bytes; size *= 2)
        probe(test_run,
              (bitmill_bandwidth_args){.count = size / sizeof(float), .passes = traffic / size},
              "size", size);
}

/* Each launch makes enough loads that its overhead is negligible. A device with a known problem,
 * such as llvmpipe, may cut long loops short, so it gets a GPU's smaller count. */
static struct result *measure_load_latency(struct test_run *test_run, enum memory_access access,
                                           size_t bytes) {
    bool on_cpu =
        test_run->runner.device.type == BITMILL_DEVICE_CPU && !test_run->runner.device.problem[0];
    /* With an odd count, the chain does not end at its start, so a kernel that does nothing
     * fails. */
    unsigned steps = !on_cpu ? 60001 : bytes <= MIB ? 1000001 : 200001;
    return run_and_record(
        test_run, &memory_suite, NULL,
        &(struct test_case){
            .memory = {.access = access, .bytes = bytes, .groups = 1, .steps = steps}});
}

static void sweep_latencies(struct test_run *test_run, size_t bytes) {
    /* Each link of the chain is a 32-bit index, which limits the size. */
    for (size_t size = 16 * KIB; size <= smaller(bytes, 16 * GIB); size *= 2) {
        struct result *result = measure_load_latency(test_run, CHASE_GLOBAL, size);
        result->ceiling = READ_CEILING;
        result->axis = "latency";
        result->position = size;
    }
}

static void measure_local_memory(struct test_run *test_run) {
    const bitmill_device_info *device = &test_run->runner.device;
    size_t groups = (size_t)device->compute_units * (device->type == BITMILL_DEVICE_CPU ? 4 : 16);
    run_and_record(test_run, &memory_suite, NULL,
                   &(struct test_case){.memory = {.access = READ_LOCAL,
                                                  .bytes = LOCAL_PROBE_BYTES,
                                                  .groups = groups,
                                                  .steps = 4095}});
    measure_load_latency(test_run, CHASE_LOCAL, LOCAL_PROBE_BYTES);
}

static void measure_host_link(struct test_run *test_run, size_t bytes) {
    for (unsigned way = 0; way < 4; way++) {
        struct transfer_case transfer = {smaller(bytes, 128 * MIB), .to_device = way < 2,
                                         .pinned = way % 2};
        bool zero_copy = false;
        struct result *result = report_add(
            &test_run->report, measure_transfer(&test_run->harness, transfer, &zero_copy));
        result->zero_copy = zero_copy;
        result->ceiling = transfer.to_device ? WRITE_CEILING : READ_CEILING;
    }
    report_add(&test_run->report, measure_latency(&test_run->harness));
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

    struct test_run test_run;
    test_run_open(&test_run, options, 0.06);
    require_variant(&test_run, &bandwidth_operation);
    if (bytes != fit_on_device(&test_run, bytes))
        quit(EXIT_USAGE,
             "--size is '%s', which is too large; on this device it must be at most about %s",
             options->values[OPTION_SIZE],
             format_bytes(fit_on_device(&test_run, (size_t)1 << 50)).text);
    bytes = bytes ? bytes : uncached_bytes(&test_run);

    for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_COPY; access++)
        measure_peak(&test_run, variant, access, bytes);
    sweep(&test_run, &offsets, false, bytes);
    sweep(&test_run, &strides, true, bytes);
    sweep_working_sets(&test_run, bytes);
    sweep_latencies(&test_run, bytes);
    measure_local_memory(&test_run);
    measure_host_link(&test_run, bytes);
    return test_run_close(&test_run, print_rate_table);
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
    run,
    .unlisted = {OPTION_VERIFY}};
