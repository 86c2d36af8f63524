/* One run of the driver's compiler. */
#ifndef COMPILE_H
#define COMPILE_H

#include "context.h"
#include "variants.h"

/* Returns the built program, or NULL. Calls the context's `on_build` in either case. On NVIDIA
 * `*ptx` is the compiled text, for the caller to free.
 *
 * `variant` is NULL for a user's source, which may include files and so is never cached. A variant
 * that has wgmma gets the patch that cl/lib/hopper.cl describes. */
cl_program compile(const bitmill_context *context, const char *name, const char *source,
                   const char *options, const struct variant *variant, char **ptx,
                   bitmill_error *error);

/* Records BITMILL_BUILD_FAILED, with the first error in the log. */
void blame_source(const char *name, const char *log, bitmill_error *error);

#endif
