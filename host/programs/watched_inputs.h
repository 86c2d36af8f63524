/* Large inputs are mapped, so another program can change one under a run. This tells which. */
#ifndef WATCHED_INPUTS_H
#define WATCHED_INPUTS_H

#include "options.h"

#include <bitmill/index_file.h>

#define CHANGED_WHILE_READ "was cut short or changed while it was being read"

/* Notes the size and the time of standard input, and of each file that the command line names. */
void watch_inputs(const struct options *options);

/* An index file may grow during a run, so its size and time say nothing. This has the next function
 * check that it was not overwritten. It must stay open until the outputs are committed. */
void watch_index_file(const bitmill_index_file *file);

/* The name of the first that has another size or time by now, or NULL. */
const char *first_changed_input(void);

/* Ends the program if one that has changed is mapped as an array. No signal need have told of it: a
 * file's last page reads as zeros beyond its end, and one that was written anew has its new data.
 */
void refuse_changed_inputs(void);

#endif
