/* Runs a command so that the user hears why it ended, even if it crashes or is stopped. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include "command_line.h"

/* Returns the command's exit status. Call it before any thread has started. */
int run_supervised(const struct command *command, const struct options *options);

#endif
