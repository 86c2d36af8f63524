/* Compiled programs, built on first use and kept for the life of the context. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include "context.h"
#include "os_threads.h"
#include "variants.h"

#include <stdatomic.h>

enum {
    MOST_KERNELS = 12,
    MOST_PARTS = 1024 /* of a self-test */
};

struct program {
    struct program *next;
    const struct variant *variant;
    unsigned flavor;
    struct geometry geometry;
    cl_program handle;
    char *ptx;
    bitmill_error build_error;  /* a source that did not compile is not tried again */
    atomic_bool noted_fallback; /* a note has said that another variant replaces this one */

    /* See self_test.h. */
    atomic_bool is_wrong;
    atomic_uint passed_parts[MOST_PARTS / 32];
    atomic_bool was_audited[MOST_KERNELS]; /* a self-test launched it, or a note named it */

    /* Held while building, and from setting a kernel's arguments until it is enqueued. */
    os_mutex lock;
    cl_uint kernel_count;
    cl_kernel kernels[MOST_KERNELS];
    char kernel_names[MOST_KERNELS][40];
    atomic_bool was_launched[MOST_KERNELS][2]; /* on a small range, and on a large one */
};

/* NULL on failure. */
struct program *program_get(bitmill_context *context, const struct operation *operation,
                            const struct variant *variant, unsigned flavor, bitmill_error *error);

/* Whether program_get has been asked for this program before. */
bool program_is_known(bitmill_context *context, const struct variant *variant, unsigned flavor);

/* Records a launch. Returns whether it is the kernel's first on a range of about this size. */
bool program_first_launch(const struct program *program, const char *name, size_t groups);

/* For BITMILL_SELF_TEST=audit: records a launch, and returns whether it is the kernel's first. */
bool program_first_audit(const struct program *program, const char *name);

/* Records that another variant replaces this failed one. Returns true only the first time, so that
 * a loop of calls sends one note. */
bool program_first_fallback(bitmill_context *context, const struct variant *variant,
                            unsigned flavor);

cl_kernel program_kernel(const struct program *program, const char *name);

void programs_destroy(struct program *list);

#endif
