/* Checks on what NVIDIA's driver compiles, rather than on what it computes. */
#ifndef PTX_CHECKS_H
#define PTX_CHECKS_H

#include "harness.h"

/* Whether PTX text holds, outside comments, one of the instructions in "a|b". */
bool ptx_uses(const char *ptx, const char *instructions);

/* Passes if this flavor builds, and its PTX holds the variant's instruction. */
struct outcome check_instruction(bitmill_context *context, const struct operation *operation,
                                 const struct variant *variant, unsigned flavor);

/* Passes if the driver refuses bsmad as an instruction. */
struct outcome check_literal_bsmad(bitmill_context *context);

#endif
