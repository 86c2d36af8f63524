/* Parses the command line into a command and its options. */
#ifndef COMMAND_LINE_H
#define COMMAND_LINE_H

#include "options.h"

/* What an option means to one command, where that differs from the table of options. */
struct meaning {
    enum option_id id;
    const char *argument, *help;
};

struct command {
    const char *name, *summary;
    const char *usage; /* one line per form, an empty line, and the description */
    enum option_id options[64];
    int (*run)(const struct options *options);
    struct meaning meanings[8];
    enum option_id unlisted[8]; /* the common options that the command ignores or refuses */
    const char *crash_advice;   /* the likely cause of a crash; NULL blames the driver */
};

/* Exits on bad usage. The first operand names the command, and is removed from the operands. */
const struct command *parse_command_line(int argc, char **argv,
                                         const struct command *const *commands,
                                         struct options *options);
void options_free(struct options *options);

/* Prints the overview if `command` is NULL. */
void print_help(const struct command *command, const struct command *const *commands);

#endif
