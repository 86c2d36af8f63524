/* What the operations built on cl/lib/stream.cl share. */
#ifndef STREAMS_H
#define STREAMS_H

#include "operands.h"

/* The lowest compute capability that has all the PTX of the streaming kernels. */
#define ANY_NVIDIA 50

static inline size_t tile_bytes(const struct program *program) {
    const struct geometry *geometry = &program->geometry;
    return (size_t)geometry->group * geometry->steps * geometry->vector * sizeof(uint32_t);
}

#endif
