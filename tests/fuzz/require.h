/* What every fuzz target demands of a reader. */
#ifndef REQUIRE_H
#define REQUIRE_H

#include "input.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

/* A failure has a message and a success none, and whatever is said fits on one line. */
static inline void require_clear_outcome(const struct input *input, bool succeeded) {
    REQUIRE(succeeded == input_ok(input));
    REQUIRE(!strpbrk(input->diagnosis.error, "\r\n\033"));
    REQUIRE(!strpbrk(input->diagnosis.note, "\r\n\033"));
}

#endif
