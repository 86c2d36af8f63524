/* From the words of the command line to a command and its options. */
#ifndef COMMAND_LINE_H
#define COMMAND_LINE_H

#include "options.h"

struct command {
    const char *name, *summary;
    const char *usage; /* a line for each form, then an empty line and what more there is to say */
    enum option_id options[64];
    int (*run)(const struct options *options);
    const char *crash_advice; /* where a crash is likely to be, unless that is the driver */
};

/* Ends the program on bad usage. The command's name is the first operand, and is taken off. */
const struct command *parse_command_line(int argc, char **argv,
                                         const struct command *const *commands,
                                         struct options *options);
void options_free(struct options *options);

/* For a NULL command, the overview. */
void print_help(const struct command *command, const struct command *const *commands);

#endif
