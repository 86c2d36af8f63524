/* Detects calls in a forked child. See fork.h. */
#include "fork.h"

#include "os_process.h"

#include <stdatomic.h>

/* The process that started the drivers, or 0. */
static _Atomic uint64_t owner;

bool in_forked_child(void) {
    uint64_t starter = owner;
    return starter != 0 && starter != os_process_id();
}

bool may_use_drivers(bitmill_error *error) {
    if (owner == 0)
        owner = os_process_id();
    return !in_forked_child() ||
           fail(error, BITMILL_DEVICE_FAILED,
                "this process was forked after OpenCL had started, which no driver survives; fork "
                "before the first call to bitmill, or start a new program (in Python's "
                "multiprocessing, with the start method 'spawn')");
}
