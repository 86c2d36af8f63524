/* Detects changes to input files. Large inputs are memory-mapped, so another program can change one
 * during a run. */
#ifndef WATCHED_INPUTS_H
#define WATCHED_INPUTS_H

#include "options.h"

#include <bitmill/index_file.h>

#define CHANGED_WHILE_READ "was cut short or changed while it was being read"

/* Records the size and modification time of standard input and of each file on the command line. */
void watch_inputs(const struct options *options);

/* An index file may grow during a run, so its size and time prove nothing. This makes
 * refuse_changed_inputs check instead that the file was not overwritten. The file must stay open
 * until the outputs are committed. */
void watch_index_file(const bitmill_index_file *file);

/* Returns the name of the first input whose size or time has changed, or NULL. */
const char *first_changed_input(void);

/* Exits if a mapped array has changed. Such a change need not raise a signal: a truncated file's
 * last page reads as zeros beyond the end, and a rewritten file shows its new data. */
void refuse_changed_inputs(void);

#endif
