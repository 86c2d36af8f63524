/* `bitmill devices`: lists the devices, and diagnoses the OpenCL set-up. */
#include "commands.h"
#include "console.h"
#include "output.h"
#include "reports/json.h"
#include "reports/text.h"
#include "setup.h"

#include <stdlib.h>

static void add_problem(void *problems, const char *line) {
    char text[640];
    snprintf(text, sizeof text, "%s", line);
    make_printable(text);
    json_array_append_new(problems, json_string(text));
}

static void print_device(FILE *file, const bitmill_device_info *device) {
    fprintf(file, "%s  %s\n     %s, %u compute units, %s", device->index, device->name,
            device_kind(device), device->compute_units, format_bytes(device->memory_bytes).text);
    if (device->ptx)
        fprintf(file, ", inline PTX for compute capability %u.%u", device->compute_capability / 10,
                device->compute_capability % 10);
    fprintf(file, "\n     %s, driver %s\n", device->platform, device->driver);
    if (device->problem[0])
        fprintf(file, "     passed over: %s\n", device->problem);
}

static int run(const struct options *options) {
    if (options->operand_count)
        quit(EXIT_USAGE, "devices takes no arguments, but was given '%s'", options->operands[0]);
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    bitmill_error error;
    size_t count = 0;
    require(bitmill_device_count(&count, &error), &error);

    json_t *devices = json_array(), *problems = json_array();
    for (size_t i = 0; i < count; i++) {
        bitmill_device_info device = {.struct_size = sizeof device};
        require(bitmill_device_describe(i, &device, &error), &error);
        make_device_printable(&device);
        json_array_append_new(devices, device_json(&device));
        if (!is_set(options, OPTION_JSON))
            print_device(output.file, &device);
    }
    diagnose_setup((struct listener){add_problem, problems});
    if (count == 0 && json_array_size(problems) == 0)
        add_problem(problems, "no OpenCL platform is installed; " INSTALL_A_DRIVER);

    json_t *document =
        json_pack("{si so so}", "schema", SCHEMA, "devices", devices, "problems", problems);
    if (is_set(options, OPTION_JSON))
        print_json(output.file, document);
    if (count > 0)
        output_commit(&output);
    fflush(stdout);
    for (size_t i = 0, last = json_array_size(problems); i < last; i++) {
        const char *line = json_string_value(json_array_get(problems, i));
        if (count == 0 && i + 1 == last)
            quit(EXIT_DEVICE, "%s", line);
        note("%s", line);
    }
    json_decref(document);
    return EXIT_DONE;
}

const struct command devices_command = {
    "devices",
    "list the OpenCL devices, and diagnose the set-up",
    "  bitmill devices [--json]\n\n"
    "Devices are numbered PLATFORM:DEVICE, as `clinfo -l` numbers them.\n",
    {OPTION_JSON},
    run,
    .unlisted = {OPTION_DEVICE, OPTION_VARIANT, OPTION_PORTABLE, OPTION_DUMP_KERNELS, OPTION_VERIFY,
                 OPTION_VERBOSE}};
