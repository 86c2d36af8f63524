/* One run of the driver's compiler. */
#ifndef COMPILE_H
#define COMPILE_H

#include "context.h"
#include "variants.h"

/* The built program, or NULL. Tells the context's `on_build` either way. On NVIDIA `*ptx` is the
 * compiled text, for the caller to free. A source that has wgmma gets the patch that
 * cl/lib/hopper.cl describes. */
cl_program compile(const bitmill_context *context, const char *name, const char *source,
                   const char *options, bool has_wgmma, char **ptx, bitmill_error *error);

/* Records BITMILL_BUILD_FAILED, with the first error in the log. */
void blame_source(const char *name, const char *log, bitmill_error *error);

#endif
