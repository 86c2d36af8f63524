/* Runs a command, and reports the reason if the command crashes or is stopped. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include "command_line.h"

/* Returns the command's exit status. Call it before any thread has started. */
int run_supervised(const struct command *command, const struct options *options);

#endif
