/* One run of the driver's compiler. */
#ifndef COMPILE_H
#define COMPILE_H

#include "context.h"
#include "variants.h"

/* The built program, or NULL. Tells the context's `on_build` either way. On NVIDIA `*ptx` is the
 * compiled text, for the caller to free. */
cl_program compile(const bitmill_context *context, const char *name, const struct variant *variant,
                   const char *options, char **ptx, bitmill_error *error);

#endif
