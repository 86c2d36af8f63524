/* Records errors, and copies structs that start with `struct_size` to and from callers. */
#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool fail(bitmill_error *error, bitmill_status status, const char *format, ...) {
    if (error->status != BITMILL_OK)
        return false;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

static const char *code_name(cl_int code) {
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (code) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_DEVICE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_EVENT_WAIT_LIST);
        NAME(CL_INVALID_BUFFER_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAME
}

bool opencl_ok(bitmill_error *error, cl_int code, const char *function) {
    if (code == CL_SUCCESS)
        return true;
    bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                  code == CL_INVALID_BUFFER_SIZE;
    fail(error, memory ? BITMILL_OUT_OF_MEMORY : BITMILL_DEVICE_FAILED, "%s failed: %s (%d)",
         function, code_name(code), code);
    return false;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_device_failure(const bitmill_error *error) {
    /* Memory can also run out on the host, and then no OpenCL function is named. */
    if (error->status == BITMILL_OUT_OF_MEMORY)
        return starts_with(error->message, "cl");
    return error->status == BITMILL_DEVICE_FAILED || error->status == BITMILL_BUILD_FAILED ||
           error->status == BITMILL_UNSUPPORTED;
}

void blame_device(const bitmill_device_info *device, bitmill_error *error) {
    if (!is_device_failure(error) || starts_with(error->message, "device "))
        return;
    bitmill_error named = {0};
    fail(&named, error->status, "device %s (%s): %s", device->index, device->name, error->message);
    *error = named;
}

void *allocate(bitmill_error *error, size_t count, size_t size) {
    void *memory = calloc(larger(count, 1), size);
    if (!memory)
        fail(error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu bytes",
             size_product(count, size));
    return memory;
}

bitmill_status conclude(const bitmill_error *outcome, bitmill_error *error) {
    if (error)
        *error = *outcome;
    return outcome->status;
}

static size_t declared_size(const void *theirs) {
    return *(const size_t *)theirs;
}

bool struct_is_sized(const void *theirs, const char *name, bitmill_error *error) {
    if (!theirs)
        return REJECT(error, "%s is NULL", name);
    size_t size = declared_size(theirs);
    if (size <= sizeof size || size > 64 * KIB || size % sizeof size != 0)
        return REJECT(error, "%s->struct_size is %zu; set it to the size of the struct", name,
                      size);
    return true;
}

bool import_struct(void *ours, size_t size, const void *theirs, const char *name,
                   bitmill_error *error) {
    memset(ours, 0, size);
    if (!struct_is_sized(theirs, name, error))
        return false;
    for (size_t at = size; at < declared_size(theirs); at++)
        if (((const char *)theirs)[at] != 0)
            return REJECT(error, "%s sets a field at byte %zu, which bitmill %s does not have",
                          name, at, bitmill_version());
    memcpy(ours, theirs, smaller(size, declared_size(theirs)));
    return true;
}

bool export_struct(const void *ours, size_t size, void *theirs, const char *name,
                   bitmill_error *error) {
    if (!struct_is_sized(theirs, name, error))
        return false;
    size_t room = declared_size(theirs);
    memset(theirs, 0, room);
    memcpy(theirs, ours, smaller(size, room));
    memcpy(theirs, &room, sizeof room);
    return true;
}

#define SPELL(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(major, minor, patch) SPELL(major, minor, patch)

const char *bitmill_version(void) {
    return VERSION_TEXT(BITMILL_VERSION_MAJOR, BITMILL_VERSION_MINOR, BITMILL_VERSION_PATCH);
}
