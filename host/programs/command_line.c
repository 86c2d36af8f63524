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

static void scan(int argc, char **argv, struct options *options) {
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
            quit(EXIT_USAGE, "%s is not an option; see bitmill --help", word);
        options->values[id] = option_table[id].argument ? optarg : "";
        if (option_table[id].argument)
            options->given[options->given_count++] = (struct given_option){id, optarg};
    }
    while (optind < argc)
        options->operands[options->operand_count++] = argv[optind++];
}

const struct command *parse_command_line(int argc, char **argv,
                                         const struct command *const *commands,
                                         struct options *options) {
    *options = (struct options){.given = memory_for((size_t)argc, sizeof *options->given),
                                .operands = memory_for((size_t)argc + 1, sizeof(char *))};
    scan(argc, argv, options);
    if (options->operand_count == 0)
        return NULL;
    while (*commands && strcmp((*commands)->name, options->operands[0]) != 0)
        commands++;
    const struct command *command = *commands;
    if (!command)
        quit(EXIT_USAGE, "'%s' is not a command; see bitmill --help", options->operands[0]);
    memmove(options->operands, options->operands + 1, options->operand_count-- * sizeof(char *));
    for (enum option_id id = NO_OPTION + 1; id < OPTION_END; id++)
        if (is_set(options, id) && !is_among(id, common_options) && !is_among(id, command->options))
            quit(EXIT_USAGE, "--%s is not an option of %s; see bitmill %s --help",
                 option_table[id].name, command->name, command->name);
    return command;
}

void options_free(struct options *options) {
    free(options->given);
    free(options->operands);
}

static void print_options(const char *heading, const enum option_id *list) {
    if (*list)
        printf("\n%s:\n", heading);
    for (; *list; list++) {
        char letter[] = {'-', option_table[*list].letter, ',', '\0'};
        int width = printf("  %3s --%s %s", option_table[*list].letter ? letter : "",
                           option_table[*list].name,
                           option_table[*list].argument ? option_table[*list].argument : "");
        printf("%*s%s\n", width < 32 ? 34 - width : 2, "", option_table[*list].help);
    }
}

void print_help(const struct command *command, const struct command *const *commands) {
    if (command) {
        printf("bitmill %s: %s\n\nUsage:\n%s", command->name, command->summary, command->usage);
        print_options("Options", command->options);
    } else {
        puts("bitmill: bit-level computing, exact search and clustering on any OpenCL "
             "device\n\nUsage:\n"
             "  bitmill COMMAND [OPTION...] [ARGUMENT...]\n  bitmill COMMAND --help\n\nCommands:");
        for (; *commands; commands++)
            printf("  %-12s%s\n", (*commands)->name, (*commands)->summary);
    }
    print_options("Common options", common_options);
}
