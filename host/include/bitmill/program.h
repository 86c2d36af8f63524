/* Building your own kernels with bitmill's OpenCL C headers, such as <bitmill/bits.cl>. */
#ifndef BITMILL_PROGRAM_H
#define BITMILL_PROGRAM_H

#include <bitmill/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pointer to this is OpenCL's cl_program. */
struct _cl_program;

typedef struct bitmill_program_args {
    size_t struct_size;

    /* OpenCL C. The library supplies each of its headers that this text includes, so they need not
     * be installed. */
    const char *source;

    const char *name;    /* the file name for the compiler's messages; default "source" */
    const char *options; /* for clBuildProgram. The language is OpenCL C 1.2 unless they name one */

    struct _cl_device_id *device; /* the one to build for; default: the context's first */
    bool portable;                /* allow no vendor code, so that BITMILL_PTX is not defined */

    /* Optional: receives the compiler's whole log, whether or not the build succeeds. */
    void (*on_build)(void *user, const bitmill_build *build);
    void *user;
} bitmill_program_args;

/* Builds a program in your cl_context, with the macros that choose each helper's best form for the
 * device. You release the program. On failure `*program` is NULL; if the compiler rejected the
 * source, the status is BITMILL_BUILD_FAILED and the message holds its first error. */
BITMILL_API bitmill_status bitmill_build_program(struct _cl_context *opencl_context,
                                                 const bitmill_program_args *args,
                                                 struct _cl_program **program,
                                                 bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
