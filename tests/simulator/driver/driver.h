/* Preloaded in front of the OpenCL loader, this passes PoCL's device off as an NVIDIA GPU. PoCL
 * keeps the buffers, queues and events. Programs and kernels are the simulator's own, and a launch
 * is one of PoCL's native kernels. Parameters are named as in cl.h. */
#ifndef DRIVER_H
#define DRIVER_H

#pragma GCC visibility push(default)
#include <CL/cl_ext.h>
#pragma GCC visibility pop

#include "basics.h"
#include "machine.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

/* Reply to a query, from within a function whose parameters have the usual names. */
#define ANSWER_BYTES(value, bytes)                                                                 \
    answer(value, bytes, param_value_size, param_value, param_value_size_ret)
#define ANSWER(type, value) ANSWER_BYTES(&(type){value}, sizeof(type))
#define ANSWER_TEXT(text) ANSWER_BYTES(text, strlen(text) + 1)

cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *answered);

/* As 90 for 9.0. */
unsigned simulated_capability(void);

/* The tests have no use for a simulator that lacks a file or memory, so this ends the process. */
void *needed(void *pointer, const char *what);

struct _cl_program {
    atomic_uint references;
    char *source, *binary, *log;
    void *library; /* NULL until it is compiled for the host */
};

/* Compiles the binary for the host, unless that is done. */
bool load_library(cl_program program);

struct parameter {
    uint64_t bytes;
    uint64_t is_buffer; /* the argument's slot holds a cl_mem */
};

/* Takes the launch over. */
cl_int enqueue_launch(cl_command_queue queue, struct launch *launch,
                      const struct parameter *parameters, cl_uint wait_count,
                      const cl_event *wait_list, cl_event *event);

#endif
