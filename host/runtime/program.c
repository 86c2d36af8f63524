/* Builds the programs of variants, checks their kernels' limits, and caches them in the context. */
#include "program.h"

#include "choice.h"
#include "compile.h"
#include "os_process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the most demanding of a program's kernels allows and takes. */
struct demands {
    size_t most_items;
    cl_ulong local_bytes;
};

static bool adopt_kernel(struct program *program, const struct device *device, cl_uint at,
                         struct demands *demands, bitmill_error *error) {
    cl_kernel kernel = program->kernels[at];
    struct demands own = {0};
    if (!OPENCL(error, clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME,
                sizeof program->kernel_names[at], program->kernel_names[at], NULL) ||
        !OPENCL(error, clGetKernelWorkGroupInfo, kernel, device->info.id, CL_KERNEL_WORK_GROUP_SIZE,
                sizeof own.most_items, &own.most_items, NULL) ||
        !OPENCL(error, clGetKernelWorkGroupInfo, kernel, device->info.id, CL_KERNEL_LOCAL_MEM_SIZE,
                sizeof own.local_bytes, &own.local_bytes, NULL))
        return false;
    demands->most_items = smaller(demands->most_items, own.most_items);
    demands->local_bytes = larger(demands->local_bytes, own.local_bytes);
    return true;
}

static void release_build(struct program *program) {
    while (program->kernel_count > 0)
        clReleaseKernel(program->kernels[--program->kernel_count]);
    if (program->handle)
        clReleaseProgram(program->handle);
    free(program->ptx);
    program->handle = NULL;
    program->ptx = NULL;
}

static bool build_once(bitmill_context *context, const struct operation *operation,
                       struct program *program, struct demands *demands, bitmill_error *error) {
    const struct device *device = &context->device;
    const struct variant *variant = program->variant;
    char name[96], options[OPTIONS_BYTES];
    snprintf(name, sizeof name, "%s.%s.%u", operation->name, variant->name, program->flavor);
    struct variant allowed = *variant;
    allowed.dot_products = variant->dot_products && !device->portable;
    variant_options(&allowed, program->flavor, program->geometry.group,
                    device->info.compute_capability, options);
    if (variant->audience == FOR_CPUS && !device->portable)
        add_cpu_options(device->cpu_features, options, sizeof options);

    program->handle =
        compile(context, name, variant_source(variant), options, variant, &program->ptx, error);
    cl_uint count = 0;
    if (!program->handle)
        return false;
    cl_int code = clCreateKernelsInProgram(program->handle, MOST_KERNELS, program->kernels, &count);
    /* Apple's driver reports only at this point that a kernel takes too much local memory. */
    if (code == CL_INVALID_KERNEL)
        return fail(error, BITMILL_UNSUPPORTED,
                    "the driver refuses the kernels of %s, which may need too much local memory",
                    variant->name);
    if (!opencl_ok(error, code, "clCreateKernelsInProgram"))
        return false;
    program->kernel_count = count;
    for (cl_uint at = 0; at < count; at++)
        if (!adopt_kernel(program, device, at, demands, error))
            return false;
    return true;
}

static bool obtain_amx(const struct variant *variant, bitmill_error *error) {
    int refusal = os_request_amx();
    return refusal == 0 || fail(error, BITMILL_UNSUPPORTED,
                                "%s needs AMX, which the system refused: %s", variant->name,
                                refusal == ENOSPC ? "a thread's alternate signal stack is too small"
                                                  : strerror(refusal));
}

/* Only a built kernel reports its limits, which may be far below the device's, as on rusticl. The
 * program is then built again with a smaller group. */
static void build(bitmill_context *context, const struct operation *operation,
                  struct program *program, bitmill_error *error) {
    const struct device *device = &context->device;
    const struct variant *variant = program->variant;
    unsigned *group = &program->geometry.group;
    struct demands demands = {.most_items = SIZE_MAX};
    if (variant->needs.amx && !obtain_amx(variant, error))
        return;
    /* NVIDIA's driver runs larger groups, and with more local memory, than it says. */
    if (!build_once(context, operation, program, &demands, error) || device->info.ptx)
        return;
    while (*group > larger(demands.most_items, 1) && !variant->needs.whole_group) {
        while (*group > larger(demands.most_items, 1))
            *group /= 2;
        release_build(program);
        demands = (struct demands){.most_items = SIZE_MAX};
        if (!build_once(context, operation, program, &demands, error))
            return;
    }
    if (*group > demands.most_items)
        fail(error, BITMILL_UNSUPPORTED,
             "%s needs groups of %u work-items; the driver allows its kernel %zu", variant->name,
             *group, demands.most_items);
    if (demands.local_bytes > device->local_bytes)
        fail(error, BITMILL_UNSUPPORTED, "%s needs %zu bytes of local memory; the device has %zu",
             variant->name, (size_t)demands.local_bytes, device->local_bytes);
}

static struct program *find(struct program *list, const struct variant *variant, unsigned flavor) {
    while (list && (list->variant != variant || list->flavor != flavor))
        list = list->next;
    return list;
}

bool program_is_known(bitmill_context *context, const struct variant *variant, unsigned flavor) {
    os_mutex_lock(&context->programs_lock);
    bool is_known = find(context->programs, variant, flavor);
    os_mutex_unlock(&context->programs_lock);
    return is_known;
}

static struct program *find_or_add(bitmill_context *context, const struct variant *variant,
                                   unsigned flavor, bitmill_error *error) {
    os_mutex_lock(&context->programs_lock);
    struct program *program = find(context->programs, variant, flavor);
    struct program *added = program ? NULL : allocate(error, 1, sizeof *added);
    if (added) {
        *added = (struct program){context->programs, variant, flavor,
                                  variant_geometry(context, variant)};
        os_mutex_init(&added->lock);
        context->programs = program = added;
    }
    os_mutex_unlock(&context->programs_lock);
    return program;
}

struct program *program_get(bitmill_context *context, const struct operation *operation,
                            const struct variant *variant, unsigned flavor, bitmill_error *error) {
    struct program *program = find_or_add(context, variant, flavor, error);
    if (!program)
        return NULL;
    os_mutex_lock(&program->lock);
    /* A lack of memory may be temporary, so a build is tried again unless the driver refused it. */
    bitmill_status status = program->build_error.status;
    if (variant->source && !program->handle && status != BITMILL_BUILD_FAILED &&
        status != BITMILL_UNSUPPORTED) {
        program->build_error = (bitmill_error){0};
        build(context, operation, program, &program->build_error);
    }
    bool failed = program->build_error.status != BITMILL_OK;
    if (failed) {
        *error = program->build_error;
        release_build(program);
    }
    os_mutex_unlock(&program->lock);
    return failed ? NULL : program;
}

bool program_first_fallback(bitmill_context *context, const struct variant *variant,
                            unsigned flavor) {
    struct program *program = find_or_add(context, variant, flavor, &(bitmill_error){0});
    return !program || !atomic_exchange(&program->noted_fallback, true);
}

cl_kernel program_kernel(const struct program *program, const char *name) {
    for (cl_uint at = 0; at < program->kernel_count; at++)
        if (!strcmp(program->kernel_names[at], name))
            return program->kernels[at];
    return NULL;
}

bool program_first_audit(const struct program *program, const char *name) {
    for (cl_uint at = 0; at < program->kernel_count; at++)
        if (!strcmp(program->kernel_names[at], name))
            return !atomic_exchange((atomic_bool *)&program->was_audited[at], true);
    return false;
}

bool program_first_launch(const struct program *program, const char *name, size_t groups) {
    const size_t large_range = 65535; /* items, from which PoCL compiles a kernel a second time */
    bool is_large = groups * program->geometry.group >= large_range;
    for (cl_uint at = 0; at < program->kernel_count; at++)
        if (!strcmp(program->kernel_names[at], name))
            return !atomic_exchange((atomic_bool *)&program->was_launched[at][is_large], true);
    return false;
}

void programs_destroy(struct program *list) {
    while (list) {
        struct program *program = list;
        list = program->next;
        release_build(program);
        os_mutex_destroy(&program->lock);
        free(program);
    }
}

struct geometry variant_geometry(const bitmill_context *context, const struct variant *variant) {
    struct geometry geometry = variant->geometry;
    geometry.group = group_on(&context->device, variant);
    return geometry;
}

bitmill_status variant_supported(const bitmill_context *context, const struct variant *variant,
                                 bitmill_error *error) {
    bitmill_error outcome = {0};
    device_supports(&context->device, variant, &outcome);
    return conclude(&outcome, error);
}

bitmill_status variant_build(bitmill_context *context, const struct operation *operation,
                             const struct variant *variant, unsigned flavor, const char **ptx,
                             bitmill_error *error) {
    bitmill_error outcome = {0};
    const struct program *program = device_supports(&context->device, variant, &outcome)
                                        ? program_get(context, operation, variant, flavor, &outcome)
                                        : NULL;
    *ptx = program ? program->ptx : NULL;
    return conclude(&outcome, error);
}
