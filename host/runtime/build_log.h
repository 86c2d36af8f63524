/* Making NVIDIA's build logs name the user's file and line, as other drivers' do.
 *
 * NVIDIA's compiler ignores #line in messages, and prints "<kernel>:LINE:" with a line number in
 * the whole text. Its assembler names a line of the PTX, whose .loc directives do follow #line. */
#ifndef BUILD_LOG_H
#define BUILD_LOG_H

#include "failure.h"

/* In the compiled text, `lead_lines` other lines came before the user's file `name`. `ptx` may be
 * NULL. Returns the rewritten log for the caller to free, or NULL on failure. */
char *with_source_lines(const char *log, const char *ptx, const char *name, size_t lead_lines,
                        bitmill_error *error);

#endif
