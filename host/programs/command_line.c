/* Parses the command line, and prints --help. */
#include "command_line.h"

#include "console.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const enum option_id common_options[] = {
    OPTION_OUTPUT, OPTION_DEVICE,       OPTION_VARIANT, OPTION_PORTABLE,
    OPTION_VERIFY, OPTION_DUMP_KERNELS, OPTION_QUIET,   OPTION_VERBOSE,
    OPTION_HELP,   OPTION_VERSION,      NO_OPTION};

/* getopt_long's codes for long options start here, above the codes of all letters. */
#define FIRST_LONG 256

static enum option_id identify(int code) {
    enum option_id id = NO_OPTION + 1;
    while (id < OPTION_END && code != option_table[id].letter && code != FIRST_LONG + (int)id)
        id++;
    return id < OPTION_END ? id : NO_OPTION;
}

/* getopt_long takes any unique prefix, which a later release's new option could make ambiguous. */
static bool is_spelled_out(const char *word, enum option_id id) {
    return word[1] != '-' || strcspn(word + 2, "=") == strlen(option_table[id].name);
}

/* Stops at the first unknown option and returns it. Returns NULL if there is none. */
static const char *scan(int argc, char **argv, struct options *options) {
    struct option longs[OPTION_END] = {{0}};
    char letters[2 * OPTION_END] = "-:", *end = letters + 2;
    for (enum option_id id = NO_OPTION + 1; id < OPTION_END; id++) {
        longs[id - 1] = (struct option){option_table[id].name, option_table[id].argument != NULL,
                                        NULL, FIRST_LONG + (int)id};
        if (option_table[id].letter)
            *end++ = option_table[id].letter;
        if (option_table[id].letter && option_table[id].argument)
            *end++ = ':';
    }
    while (optind < argc) {
        const char *word = argv[optind];
        if (word[0] == '-' && isdigit((unsigned char)word[1])) {
            options->operands[options->operand_count++] = argv[optind++];
            continue;
        }
        int code = getopt_long(argc, argv, letters, longs, NULL);
        enum option_id id = identify(code);
        if (code == -1)
            break;
        if (code == 1) {
            options->operands[options->operand_count++] = optarg;
            continue;
        }
        if (code == ':')
            quit(EXIT_USAGE, "%s needs a value: %s", word, option_table[identify(optopt)].argument);
        if (!id || !is_spelled_out(word, id))
            return word;
        options->by_letter[id] = code < FIRST_LONG;
        options->values[id] = option_table[id].argument ? optarg : "";
        if (option_table[id].argument)
            options->given[options->given_count++] = (struct given_option){id, optarg};
    }
    while (optind < argc)
        options->operands[options->operand_count++] = argv[optind++];
    return NULL;
}

static const struct command *find_command(const struct command *const *commands, const char *name) {
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    if (!*commands)
        quit(EXIT_USAGE, "'%s' is not a command; %s", name,
             strcmp(name, "kmeans") ? "see bitmill --help" : "use bitmill cluster --method kmeans");
    return *commands;
}

static _Noreturn void refuse_option(const struct command *command, const char *word) {
    if (!command)
        quit(EXIT_USAGE, "%s is not an option; see bitmill --help", word);
    quit(EXIT_USAGE, "%s is not an option of %s; see bitmill %s --help", word, command->name,
         command->name);
}

const struct command *parse_command_line(int argc, char **argv,
                                         const struct command *const *commands,
                                         struct options *options) {
    *options = (struct options){.given = memory_for((size_t)argc, sizeof *options->given),
                                .operands = memory_for((size_t)argc + 1, sizeof(char *))};
    const char *unknown = scan(argc, argv, options);
    const struct command *command =
        options->operand_count ? find_command(commands, options->operands[0]) : NULL;
    if (unknown)
        refuse_option(command, unknown);
    if (!command)
        return NULL;
    memmove(options->operands, options->operands + 1, options->operand_count-- * sizeof(char *));
    for (enum option_id id = NO_OPTION + 1; id < OPTION_END; id++)
        if (is_set(options, id) && !is_among(id, common_options) && !is_among(id, command->options))
            refuse_option(command, spelling_of(options, id).text);
    return command;
}

void options_free(struct options *options) {
    free(options->given);
    free(options->operands);
}

static const struct meaning *own_meaning(const struct command *command, enum option_id id) {
    for (size_t i = 0; command && i < COUNT_OF(command->meanings); i++)
        if (command->meanings[i].id == id)
            return &command->meanings[i];
    return NULL;
}

static void print_option(const struct command *command, enum option_id id) {
    const struct option_row *row = &option_table[id];
    const struct meaning *own = own_meaning(command, id);
    const char *argument = own ? own->argument : row->argument;
    char letter[] = {'-', row->letter, ',', '\0'};
    int width =
        printf("  %3s --%s %s", row->letter ? letter : "", row->name, argument ? argument : "");
    printf("%*s%s\n", width < 32 ? 34 - width : 2, "", own ? own->help : row->help);
}

void print_help(const struct command *command, const struct command *const *commands) {
    if (command) {
        printf("bitmill %s: %s\n\nUsage:\n%s\nOptions:\n", command->name, command->summary,
               command->usage);
        for (const enum option_id *id = command->options; *id; id++)
            print_option(command, *id);
        for (const enum option_id *id = common_options; *id; id++)
            if (own_meaning(command, *id))
                print_option(command, *id);
    } else {
        puts("bitmill: bit-level computing, exact search and clustering on any OpenCL "
             "device\n\nUsage:\n"
             "  bitmill COMMAND [OPTION...] [ARGUMENT...]\n  bitmill COMMAND --help\n\nCommands:");
        for (; *commands; commands++)
            printf("  %-12s%s\n", (*commands)->name, (*commands)->summary);
    }
    puts("\nCommon options:");
    for (const enum option_id *id = common_options; *id; id++)
        if (!command || !(own_meaning(command, *id) || is_among(*id, command->unlisted)))
            print_option(command, *id);
}
