/* No OpenCL driver survives fork: the child has its locks and queues, but not the threads that
 * serve them, so a call there hangs or crashes. */
#ifndef FORK_H
#define FORK_H

#include "failure.h"

/* Whether this process was forked from one in which bitmill had started the drivers. A function
 * that destroys something then returns at once: the parent still owns the driver's objects. */
bool in_forked_child(void);

/* Comes before the first OpenCL call or lock of a public function. job_begin calls it. */
bool may_use_drivers(bitmill_error *error);

#endif
