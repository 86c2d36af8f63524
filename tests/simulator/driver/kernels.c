/* Kernels, their arguments and their launches. compiler/kernels.py writes their entry points. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct signature {
    unsigned char *local_start, *local_end;
    uint64_t group_items; /* 0 if any number will do */
    uint64_t argument_count;
    struct parameter parameters[MOST_ARGUMENTS];
};

struct _cl_kernel {
    struct signature signature;
    struct launch launch;     /* a buffer's slot holds its cl_mem until the launch runs */
    const char *declarations; /* as compiler/kernels.py writes them */
    bool is_set[MOST_ARGUMENTS];
};

static void *entry_point(cl_program program, const char *kernel, const char *suffix) {
    char name[128];
    snprintf(name, sizeof name, "%s_%s", kernel, suffix);
    return needed(dlsym(program->library, name), name);
}

static cl_kernel new_kernel(cl_program program, const char *name) {
    cl_kernel kernel = needed(calloc(1, sizeof *kernel), "memory");
    struct signature *signature = &kernel->signature;
    (__extension__(void (*)(struct signature *)) entry_point(program, name, "describe"))(signature);
    kernel->declarations = entry_point(program, name, "declarations");
    kernel->launch.name = name;
    kernel->launch.kernel =
        __extension__(void (*)(const struct slot *)) entry_point(program, name, "run");
    kernel->launch.local.start = signature->local_start;
    kernel->launch.local.bytes = (size_t)(signature->local_end - signature->local_start);
    return kernel;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret) {
    if (!load_library(program))
        return CL_INVALID_PROGRAM_EXECUTABLE;
    const char *names = needed(dlsym(program->library, "kernel_names"), "the kernels' names");
    cl_uint count = 0;
    for (const char *name = names; *name; name += strlen(name) + 1)
        count++;
    if (kernels && num_kernels < count)
        return CL_INVALID_VALUE;
    for (const char *name = names; kernels && *name; name += strlen(name) + 1)
        *kernels++ = new_kernel(program, name);
    if (num_kernels_ret)
        *num_kernels_ret = count;
    return CL_SUCCESS;
}

cl_int clReleaseKernel(cl_kernel kernel) {
    free(kernel);
    return CL_SUCCESS;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    if (param_name == CL_KERNEL_NUM_ARGS)
        return ANSWER(cl_uint, (cl_uint)kernel->signature.argument_count);
    return param_name == CL_KERNEL_FUNCTION_NAME ? ANSWER_TEXT(kernel->launch.name)
                                                 : CL_INVALID_VALUE;
}

static const char *next_text(const char *text) {
    return text + strlen(text) + 1;
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint arg_indx, cl_kernel_arg_info param_name,
                          size_t param_value_size, void *param_value,
                          size_t *param_value_size_ret) {
    if (arg_indx >= kernel->signature.argument_count)
        return CL_INVALID_ARG_INDEX;
    const char *qualifiers = kernel->declarations;
    for (cl_uint skipped = 0; skipped < 3 * arg_indx; skipped++)
        qualifiers = next_text(qualifiers);
    const char *type = next_text(qualifiers);
    switch (param_name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return ANSWER(cl_kernel_arg_address_qualifier,
                      strstr(qualifiers, "global")     ? CL_KERNEL_ARG_ADDRESS_GLOBAL
                      : strstr(qualifiers, "constant") ? CL_KERNEL_ARG_ADDRESS_CONSTANT
                                                       : CL_KERNEL_ARG_ADDRESS_PRIVATE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
        return ANSWER(cl_kernel_arg_type_qualifier,
                      strstr(qualifiers, "const ") ? CL_KERNEL_ARG_TYPE_CONST : 0);
    case CL_KERNEL_ARG_TYPE_NAME:
        return ANSWER_TEXT(type);
    case CL_KERNEL_ARG_NAME:
        return ANSWER_TEXT(next_text(type));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret) {
    (void)device;
    if (param_name == CL_KERNEL_LOCAL_MEM_SIZE)
        return ANSWER(cl_ulong, kernel->launch.local.bytes);
    size_t items = kernel->signature.group_items, required[3] = {items, items > 0, items > 0};
    if (param_name == CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        return ANSWER_BYTES(required, sizeof required);
    /* NVIDIA's driver says so of every kernel, and runs larger groups all the same. */
    return param_name == CL_KERNEL_WORK_GROUP_SIZE ? ANSWER(size_t, 256) : CL_INVALID_VALUE;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value) {
    if (arg_index >= kernel->signature.argument_count)
        return CL_INVALID_ARG_INDEX;
    if (arg_size != kernel->signature.parameters[arg_index].bytes)
        return CL_INVALID_ARG_SIZE;
    struct slot *slot = &kernel->launch.arguments[arg_index];
    *slot = (struct slot){0};
    if (arg_value)
        memcpy(slot->bytes, arg_value, arg_size);
    kernel->is_set[arg_index] = true;
    return CL_SUCCESS;
}

/* The most that one group may have. */
static size_t local_limit(void) {
    return (simulated_capability() == 90 ? MOST_LOCAL_KIB : 48) * KIB;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
    const struct signature *signature = &kernel->signature;
    if (work_dim != 1 || global_work_offset || !local_work_size)
        return CL_INVALID_WORK_DIMENSION;
    size_t group = local_work_size[0];
    if (group == 0 || group > MOST_ITEMS || global_work_size[0] % group != 0 ||
        (signature->group_items && group != signature->group_items))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (memchr(kernel->is_set, false, signature->argument_count))
        return CL_INVALID_KERNEL_ARGS;
    if (kernel->launch.local.bytes > local_limit())
        return CL_OUT_OF_RESOURCES;

    struct launch *launch = needed(malloc(sizeof *launch), "memory");
    *launch = kernel->launch;
    launch->group_items = (unsigned)group;
    launch->groups = (unsigned)(global_work_size[0] / group);
    return enqueue_launch(command_queue, launch, signature->parameters, num_events_in_wait_list,
                          event_wait_list, event);
}
