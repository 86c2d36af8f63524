/* Chooses a variant for a device and a problem. See choice.h. */
#include "choice.h"

#include <stdio.h>
#include <string.h>

#define LACKS(...) fail(error, BITMILL_UNSUPPORTED, __VA_ARGS__)

bool device_supports(const struct device *device, const struct variant *variant,
                     bitmill_error *error) {
    const struct needs *needs = &variant->needs;
    const char *name = variant->name;
    unsigned capability = device->info.compute_capability;
    if (needs->ptx && !device->info.ptx)
        return LACKS("%s needs NVIDIA's OpenCL driver", name);
    if (needs->amx && !(device->cpu_features & CPU_AMX))
        return LACKS("%s needs a CPU with AMX, under Linux and PoCL", name);
    if ((needs->ptx || needs->amx) && device->portable)
        return LACKS("%s is vendor code, and only portable code was asked for", name);
    if (needs->ptx > capability || (needs->wgmma && capability != needs->ptx))
        return LACKS("%s needs compute capability %u.%u; the device has %u.%u", name,
                     needs->ptx / 10, needs->ptx % 10, capability / 10, capability % 10);
    if (variant->audience == FOR_CPUS && device->cuts_loops)
        return LACKS("%s gives each work-item long loops, which the device ends early", name);
    if (needs->large_stack && device->info.type == BITMILL_DEVICE_GPU)
        return LACKS("%s gives each work-item more memory than a GPU can spare", name);
    if (needs->images && !device->image_width)
        return LACKS("%s needs images; the device has none", name);
    if (needs->whole_group && variant->geometry.group > device->max_group)
        return LACKS("%s needs groups of %u work-items; the device allows %zu", name,
                     variant->geometry.group, device->max_group);
    if (needs->local_bytes > device->local_bytes)
        return LACKS("%s needs %u bytes of local memory; the device has %zu", name,
                     needs->local_bytes, device->local_bytes);
    return true;
}

unsigned group_on(const struct device *device, const struct variant *variant) {
    unsigned group = variant->geometry.group;
    while (!variant->needs.whole_group && group > larger(device->max_group, 1))
        group /= 2;
    return group;
}

static bool can_run(const struct device *device, const struct variant *variant, const void *problem,
                    bitmill_error *error) {
    if (!device_supports(device, variant, error))
        return false;
    const char *reason = variant->refuses ? variant->refuses(device, problem) : NULL;
    return !reason || LACKS("%s %s", variant->name, reason);
}

/* The small Turing chips accept the instructions of tensor cores, but have none, and nothing but
 * their names tells them from the large ones. */
static bool lacks_tensor_cores(const struct device *device) {
    static const char *const names[] = {"GTX 16", " MX",    " T400",  " T500",  " T550",
                                        " T600",  " T1000", " T1200", " T2000", "CMP 30HX"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(device->info.name, names[i]))
            return true;
    return false;
}

static bool is_meant_for(const struct device *device, const struct variant *variant) {
    enum audience audience = variant->audience;
    if (variant->only_for_nvidia && !device->info.ptx)
        return false;
    if (variant->tensor_cores && lacks_tensor_cores(device))
        return false;
    return audience == FOR_ANY_DEVICE ||
           (audience == FOR_GPUS && device->info.type == BITMILL_DEVICE_GPU) ||
           (audience == FOR_CPUS && device->info.type == BITMILL_DEVICE_CPU);
}

const struct variant *choose_variant(const struct operation *operation, const struct device *device,
                                     const void *problem, const struct variant *after) {
    const struct variant *end = operation->variants + operation->variant_count;
    for (const struct variant *variant = after ? after + 1 : operation->variants; variant < end;
         variant++)
        if (is_meant_for(device, variant) &&
            can_run(device, variant, problem, &(bitmill_error){0}) &&
            (!variant->suits || variant->suits(device, problem)))
            return variant;
    return NULL;
}

const struct variant *named_variant(const struct operation *operation, const struct device *device,
                                    const void *problem, const char *name, bitmill_error *error) {
    char names[320] = "";
    for (size_t i = 0; i < operation->variant_count; i++) {
        const struct variant *variant = &operation->variants[i];
        if (!strcmp(variant->name, name))
            return can_run(device, variant, problem, error) ? variant : NULL;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", variant->name);
    }
    REJECT(error, "variant '%s' is not one of %s's: %s", name, operation->name, names);
    return NULL;
}
