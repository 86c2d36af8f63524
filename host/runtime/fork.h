/* No OpenCL driver survives fork: the child has its locks and queues, but not the threads that
 * serve them, so a call there hangs or crashes. */
#ifndef FORK_H
#define FORK_H

#include "failure.h"

/* Whether this process was forked from one in which bitmill had started the drivers. A function
 * that destroys something then returns at once: the parent still owns the driver's objects. */
bool in_forked_child(void);

/* Fails in such a child. Every public function must call it before its first OpenCL call or lock,
 * as job_begin does. */
bool may_use_drivers(bitmill_error *error);

#endif
