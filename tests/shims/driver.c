/* Stands between bitmill and the OpenCL loader, and makes the real device pass for another, or for
 * a faulty one. The environment says how:
 *
 *   SHIM_TEXT             every name, vendor and version of the device and its platform
 *   SHIM_DRIVER_VERSION   its driver's version alone
 *   SHIM_LOCAL_BYTES      its local memory; kernels that take more are not launched
 *   SHIM_ALLOCATION_BYTES its largest allocation; larger buffers are refused
 *   SHIM_REFUSES_KERNELS  kernels that take more local memory cannot be created, as at Apple
 *   SHIM_NO_IMAGES        it has no images
 *   SHIM_CAPABILITY       it is an NVIDIA card of this compute capability, such as 75
 *   SHIM_PROLOGUE         put before each kernel source
 *   SHIM_FIND, SHIM_PLANT the first is replaced by the second in each kernel source that has it
 *   SHIM_FLUSHES          kernels flush subnormals to zero; the device reports it unless this is 0
 *   SHIM_DISPLAY          it is a slow GPU, and so may have a watchdog
 *   SHIM_CPU              it is a CPU
 *   SHIM_LIST_LAUNCHES    each launch's kernel is named on standard error
 *   SHIM_BROKEN_DEVICE    launches fail on the platform's device of this number
 *   SHIM_CUTS_FILENAMES   as it starts, the loader ends OCL_ICD_FILENAMES at its first colon
 *   SHIM_CRASH            the first launch raises the signal of this number, with no handler left
 *   SHIM_SLOW_COMPILER    each build takes half a second more, and so does the first launch
 *   SHIM_IDLE             kernels are accepted, but do nothing
 *   SHIM_LOSES_GROUP      the kernel of this name loses its last group, where it was built with a
 *                         CPU's own instructions. New buffers hold zeros, so that it does no harm
 *   SHIM_LOSES_ALL_GROUPS it loses the others too
 *   SHIM_FAST_CLOCK       event times are 42 times too short
 *   SHIM_SLOW_CLOCK       they are a million times too long
 *   SHIM_NO_CLOCK         there are none
 *   SHIM_KERNEL_GROUP     the largest group of each kernel, whatever the device's
 *   SHIM_DISCRETE         it has a memory of its own
 *   SHIM_NO_HOST_POINTERS it makes no buffer over the caller's memory
 *   SHIM_LATE_WRITES      each write starts a millisecond late, and a blocking one returns at once
 *   SHIM_NO_NAMELESS_FILES no file system has O_TMPFILE
 *   SHIM_NO_NULL_BUFFERS  a kernel argument that is a null buffer is refused */
#include "basics.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

/* Parameters are named as in cl.h. */

/* The shim changes sources behind the library's back, so their binaries must not be kept. */
__attribute__((constructor)) static void keep_no_binaries(void) {
    setenv("BITMILL_BINARY_CACHE", "off", false);
}

static cl_ulong limit(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : CL_ULONG_MAX;
}

static cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *answered) {
    if (to && room < bytes)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, bytes);
    if (answered)
        *answered = bytes;
    return CL_SUCCESS;
}

int openat64(int fd, const char *file, int oflag, ...) {
    bool is_nameless = (oflag & O_TMPFILE) == O_TMPFILE;
    if (is_nameless && getenv("SHIM_NO_NAMELESS_FILES")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = is_nameless || oflag & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return REAL(openat64)(fd, file, oflag, mode);
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms) {
    static atomic_flag has_started = ATOMIC_FLAG_INIT;
    char *libraries = getenv("OCL_ICD_FILENAMES");
    if (getenv("SHIM_CUTS_FILENAMES") && libraries && !atomic_flag_test_and_set(&has_started))
        libraries[strcspn(libraries, ":")] = '\0';
    return REAL(clGetPlatformIDs)(num_entries, platforms, num_platforms);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                         size_t param_value_size, void *param_value, size_t *param_value_size_ret) {
    const char *text = getenv("SHIM_TEXT");
    if (text && (param_name == CL_PLATFORM_NAME || param_name == CL_PLATFORM_VENDOR))
        return answer(text, strlen(text) + 1, param_value_size, param_value, param_value_size_ret);
    return REAL(clGetPlatformInfo)(platform, param_name, param_value_size, param_value,
                                   param_value_size_ret);
}

/* What the device says in place of this text of its own, or NULL. */
static const char *text_for(cl_device_info what) {
    const char *version = getenv("SHIM_DRIVER_VERSION");
    if (what == CL_DRIVER_VERSION && version)
        return version;
    bool is_replaced =
        what == CL_DEVICE_NAME || what == CL_DEVICE_VENDOR || what == CL_DRIVER_VERSION;
    return is_replaced ? getenv("SHIM_TEXT") : NULL;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    const char *text = text_for(param_name);
    if (text)
        return answer(text, strlen(text) + 1, param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_DEVICE_IMAGE_SUPPORT && getenv("SHIM_NO_IMAGES"))
        return answer(&(cl_bool){CL_FALSE}, sizeof(cl_bool), param_value_size, param_value,
                      param_value_size_ret);
    if (param_name == CL_DEVICE_HOST_UNIFIED_MEMORY && getenv("SHIM_DISCRETE"))
        return answer(&(cl_bool){CL_FALSE}, sizeof(cl_bool), param_value_size, param_value,
                      param_value_size_ret);
    if (param_name == CL_DEVICE_SINGLE_FP_CONFIG && limit("SHIM_FLUSHES") == 1)
        return answer(&(cl_device_fp_config){CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN},
                      sizeof(cl_device_fp_config), param_value_size, param_value,
                      param_value_size_ret);
    if (param_name == CL_DEVICE_TYPE && getenv("SHIM_DISPLAY"))
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type),
                      param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_DEVICE_TYPE && getenv("SHIM_CPU"))
        return answer(&(cl_device_type){CL_DEVICE_TYPE_CPU}, sizeof(cl_device_type),
                      param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_DEVICE_MAX_CLOCK_FREQUENCY && getenv("SHIM_DISPLAY"))
        return answer(&(cl_uint){300}, sizeof(cl_uint), param_value_size, param_value,
                      param_value_size_ret);
    if (param_name == CL_DEVICE_MAX_COMPUTE_UNITS && getenv("SHIM_DISPLAY"))
        return answer(&(cl_uint){1}, sizeof(cl_uint), param_value_size, param_value,
                      param_value_size_ret);
    if (param_name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV && getenv("SHIM_CAPABILITY"))
        return answer(&(cl_uint){(cl_uint)limit("SHIM_CAPABILITY") / 10}, sizeof(cl_uint),
                      param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV && getenv("SHIM_CAPABILITY"))
        return answer(&(cl_uint){(cl_uint)limit("SHIM_CAPABILITY") % 10}, sizeof(cl_uint),
                      param_value_size, param_value, param_value_size_ret);
    cl_ulong bytes = param_name == CL_DEVICE_LOCAL_MEM_SIZE       ? limit("SHIM_LOCAL_BYTES")
                     : param_name == CL_DEVICE_MAX_MEM_ALLOC_SIZE ? limit("SHIM_ALLOCATION_BYTES")
                                                                  : CL_ULONG_MAX;
    if (bytes != CL_ULONG_MAX)
        return answer(&bytes, sizeof bytes, param_value_size, param_value, param_value_size_ret);
    return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                 param_value_size_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
    if (flags & CL_MEM_USE_HOST_PTR && getenv("SHIM_NO_HOST_POINTERS"))
        host_ptr = NULL;
    if (!host_ptr && getenv("SHIM_LOSES_GROUP")) {
        void *zeros = calloc(size, 1);
        cl_mem buffer =
            REAL(clCreateBuffer)(context, flags | CL_MEM_COPY_HOST_PTR, size, zeros, errcode_ret);
        free(zeros);
        return buffer;
    }
    /* A driver refuses no bytes with the same code as too many. */
    return REAL(clCreateBuffer)(context, flags, size > limit("SHIM_ALLOCATION_BYTES") ? 0 : size,
                                host_ptr, errcode_ret);
}

static void pause_for_compiler(void) {
    if (getenv("SHIM_SLOW_COMPILER"))
        nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    pause_for_compiler();
    const char *parts[] = {getenv("SHIM_PROLOGUE"), "\n", strings[0]};
    const char *find = getenv("SHIM_FIND"), *found = find ? strstr(strings[0], find) : NULL;
    if (found) {
        const char *pieces[] = {strings[0], getenv("SHIM_PLANT"), found + strlen(find)};
        const size_t piece_lengths[] = {(size_t)(found - strings[0]), 0, 0};
        return REAL(clCreateProgramWithSource)(context, COUNT_OF(pieces), pieces, piece_lengths,
                                               errcode_ret);
    }
    if (parts[0] && count == 1 && !lengths)
        return REAL(clCreateProgramWithSource)(context, COUNT_OF(parts), parts, NULL, errcode_ret);
    return REAL(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data) {
    char all[1024];
    snprintf(all, sizeof all, "%s%s", options ? options : "",
             getenv("SHIM_FLUSHES") ? " -cl-denorms-are-zero" : "");
    return REAL(clBuildProgram)(program, num_devices, device_list, all, pfn_notify, user_data);
}

static bool exceeds_local_memory(cl_kernel kernel) {
    cl_ulong bytes = 0;
    clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return bytes > limit("SHIM_LOCAL_BYTES");
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret) {
    cl_int code = REAL(clCreateKernelsInProgram)(program, num_kernels, kernels, num_kernels_ret);
    if (code != CL_SUCCESS || !kernels || !num_kernels_ret || !getenv("SHIM_REFUSES_KERNELS"))
        return code;
    for (cl_uint i = 0; i < *num_kernels_ret; i++)
        if (exceeds_local_memory(kernels[i]))
            code = CL_INVALID_KERNEL;
    for (cl_uint i = 0; code != CL_SUCCESS && i < *num_kernels_ret; i++)
        clReleaseKernel(kernels[i]);
    return code;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret) {
    if (param_name == CL_KERNEL_WORK_GROUP_SIZE && getenv("SHIM_KERNEL_GROUP"))
        return answer(&(size_t){limit("SHIM_KERNEL_GROUP")}, sizeof(size_t), param_value_size,
                      param_value, param_value_size_ret);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, param_name, param_value_size, param_value,
                                          param_value_size_ret);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value) {
    bool is_zero = arg_size == sizeof(cl_mem) && !memcmp(arg_value, &(cl_mem){NULL}, arg_size);
    /* A number may be zero too, but only a buffer can be set from no value at all. */
    if (is_zero && getenv("SHIM_NO_NULL_BUFFERS") &&
        REAL(clSetKernelArg)(kernel, arg_index, arg_size, NULL) == CL_SUCCESS)
        return CL_INVALID_MEM_OBJECT;
    return REAL(clSetKernelArg)(kernel, arg_index, arg_size, arg_value);
}

static void *open_late(void *gate) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseEvent(gate);
    return NULL;
}

static void free_copy(cl_event event, cl_int status, void *copy) {
    (void)event;
    (void)status;
    free(copy);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
    cl_event waits[8], written = NULL;
    cl_uint count = num_events_in_wait_list;
    if (!getenv("SHIM_LATE_WRITES") || count >= COUNT_OF(waits))
        return REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size, ptr,
                                          count, event_wait_list, event);
    cl_context context = NULL;
    clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    for (cl_uint i = 0; i < count; i++)
        waits[i] = event_wait_list[i];
    waits[count] = clCreateUserEvent(context, NULL);
    void *copy = blocking_write ? malloc(size) : NULL;
    cl_int code = REAL(clEnqueueWriteBuffer)(command_queue, buffer, CL_FALSE, offset, size,
                                             copy ? memcpy(copy, ptr, size) : ptr, count + 1, waits,
                                             &written);
    if (copy)
        clSetEventCallback(written, CL_COMPLETE, free_copy, copy);
    if (event)
        *event = written;
    else
        clReleaseEvent(written);
    pthread_t opener;
    if (pthread_create(&opener, NULL, open_late, waits[count]) == 0)
        pthread_detach(opener);
    return code;
}

static bool is_on_broken_device(cl_command_queue queue) {
    cl_ulong broken = limit("SHIM_BROKEN_DEVICE");
    cl_device_id own = NULL, all[8] = {NULL};
    cl_platform_id platform = NULL;
    if (broken >= COUNT_OF(all))
        return false;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &own, NULL);
    clGetDeviceInfo(own, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(all), all, NULL);
    return own == all[broken];
}

static bool loses_group(cl_command_queue queue, cl_kernel kernel) {
    const char *planted = getenv("SHIM_LOSES_GROUP");
    char name[64] = "", options[1024] = "";
    cl_program program = NULL;
    cl_device_id device = NULL;
    if (!planted)
        return false;
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    return !strcmp(name, planted) && strstr(options, "NATIVE_CPU");
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
    if (exceeds_local_memory(kernel) || is_on_broken_device(command_queue))
        return CL_OUT_OF_RESOURCES;
    if (*local_work_size > limit("SHIM_KERNEL_GROUP"))
        return CL_INVALID_WORK_GROUP_SIZE;
    static atomic_flag has_launched = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_launched))
        pause_for_compiler();
    if (getenv("SHIM_CRASH")) {
        signal((int)limit("SHIM_CRASH"), SIG_DFL);
        raise((int)limit("SHIM_CRASH"));
    }
    char name[64];
    if (getenv("SHIM_LIST_LAUNCHES") &&
        clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) == CL_SUCCESS)
        fprintf(stderr, "launch %s\n", name);
    size_t items = getenv("SHIM_LOSES_ALL_GROUPS") ? 0 : *global_work_size - *local_work_size;
    if (loses_group(command_queue, kernel))
        global_work_size = &items;
    if (getenv("SHIM_IDLE") || *global_work_size == 0)
        return clEnqueueMarkerWithWaitList(command_queue, num_events_in_wait_list, event_wait_list,
                                           event);
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret) {
    cl_int code = REAL(clGetEventProfilingInfo)(event, param_name, param_value_size, param_value,
                                                param_value_size_ret);
    if (code == CL_SUCCESS && param_value && getenv("SHIM_FAST_CLOCK"))
        *(cl_ulong *)param_value /= 42;
    if (code == CL_SUCCESS && param_value && getenv("SHIM_SLOW_CLOCK"))
        *(cl_ulong *)param_value *= 1000000;
    return getenv("SHIM_NO_CLOCK") ? CL_PROFILING_INFO_NOT_AVAILABLE : code;
}
