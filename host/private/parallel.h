/* Loops on the host that run on several threads. */
#ifndef PARALLEL_H
#define PARALLEL_H

#include <stdbool.h>
#include <stddef.h>

typedef void range_function(void *user, size_t first, size_t end);

/* Calls `function` for each range of `grain` from 0 to `count`, the last of which may be shorter,
 * in any order and on any thread. A grain should take 0.1 ms or more. The calling thread does it
 * all if there is only one range, or if no other can be started. */
void parallel_for(size_t count, size_t grain, range_function *function, void *user);

/* The pool's threads start when first needed, and end when its last user releases it. Each context
 * is a user. */
void parallel_retain(void);
void parallel_release(void);

#endif
