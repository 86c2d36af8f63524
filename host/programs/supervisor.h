/* A command runs in a child process, and the first process only waits for it. Signal handlers would
 * not do: a driver's compiler puts its own in their place, and a crash may leave none able to run.
 * However the child ends, the parent can still say why, and remove its temporary files. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include "command_line.h"

enum {
    MOST_OUTPUTS = 8 /* that are open at once */
};

/* Returns in the child alone. The parent ends with the child's status, or by the signal that
 * stopped the run. Call it before any thread has started. */
int run_supervised(const struct command *command, const struct options *options);

/* Between these two, a signal waits. */
void begin_uninterrupted(void);
void end_uninterrupted(void);

#endif
