/* Chooses the device that bitmill_context_options.device asks for, or else the strongest. */
#include "basics.h"
#include "device.h"
#include "setup.h"

#include <string.h>

/* A GPU with its own memory outranks an integrated GPU, even though the integrated one may have
 * more compute units. */
static int rank(const struct device *device) {
    if (device->info.type == BITMILL_DEVICE_GPU)
        return device->info.unified_memory ? 2 : 3;
    return device->info.type == BITMILL_DEVICE_CPU;
}

static bool has_problem(const struct device *device) {
    return device->info.problem[0] != '\0';
}

static bool is_stronger(const struct device *a, const struct device *b) {
    if (has_problem(a) != has_problem(b))
        return has_problem(b);
    if (rank(a) != rank(b))
        return rank(a) > rank(b);
    uint64_t a_cycles = (uint64_t)a->info.compute_units * a->clock_mhz;
    uint64_t b_cycles = (uint64_t)b->info.compute_units * b->clock_mhz;
    /* One card under two drivers: take the one that compiles PTX. */
    return a_cycles != b_cycles ? a_cycles > b_cycles : a->info.ptx > b->info.ptx;
}

static bool names_a_kind(const char *spec) {
    return !*spec || !strcasecmp(spec, "cpu") || !strcasecmp(spec, "gpu");
}

static bool matches(const struct device *device, const char *spec) {
    if (names_a_kind(spec))
        return !*spec || device->info.type ==
                             (strcasecmp(spec, "gpu") ? BITMILL_DEVICE_CPU : BITMILL_DEVICE_GPU);
    if (strchr(spec, ':') && spec[strspn(spec, "0123456789:")] == '\0')
        return !strcmp(device->info.index, spec);
    return strcasestr(device->info.name, spec) != NULL;
}

bool device_check_usable(const struct device *device, bitmill_error *error) {
    return !device->cannot_work ||
           fail(error, BITMILL_NO_DEVICE, "device %s (%s) cannot be used: %s", device->info.index,
                device->info.name, device->info.problem);
}

const struct device *device_select(const struct device *devices, size_t count, const char *spec,
                                   bitmill_error *error) {
    const struct device *best = NULL;
    spec = spec ? spec : "";
    for (const struct device *device = devices; device < devices + count; device++) {
        if (!matches(device, spec))
            continue;
        if (best && !names_a_kind(spec)) {
            REJECT(error, "device '%s' matches both %s (%s) and %s (%s); give the number", spec,
                   best->info.index, best->info.name, device->info.index, device->info.name);
            return NULL;
        }
        if (!best || is_stronger(device, best))
            best = device;
    }
    if (count == 0)
        fail(error, BITMILL_NO_DEVICE, "no OpenCL device; " INSTALL_A_DRIVER);
    else if (!best)
        fail(error, BITMILL_NO_DEVICE,
             "device '%s' matches none of the %zu here; give cpu, gpu, part of a name, or a "
             "number such as %s (%s)",
             spec, count, devices->info.index, devices->info.name);
    else if (has_problem(best) && names_a_kind(spec))
        fail(error, BITMILL_NO_DEVICE,
             "no device to choose; %s (%s) is passed over: %s; " INSTALL_A_DRIVER, best->info.index,
             best->info.name, best->info.problem);
    else if (device_check_usable(best, error))
        return best;
    return NULL;
}
