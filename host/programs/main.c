/* The entry point of the `bitmill` command. */
#include "commands/commands.h"
#include "console.h"
#include "os_program.h"
#include "output.h"
#include "supervisor.h"

static const struct command *const commands[] = {
    &devices_command,
    &popcount_command,
    &bitextract_command,
    &bitinsert_command,
    &bitpack_command,
    &bitunpack_command,
    &bsmad_command,
    &matmul_command,
    &search_command,
    &index_command,
    &cluster_command,
    &pick_command,
    &bandwidth_command,
    &check_command,
    &bench_command,
    &run_command,
    NULL,
};

int main(int argc, char **argv) {
    os_start_program(&argc, &argv);
    watch_for_foreign_exit();

    struct options options;
    const struct command *command = parse_command_line(argc, argv, commands, &options);
    set_verbosity(is_set(&options, OPTION_QUIET)     ? QUIET
                  : is_set(&options, OPTION_VERBOSE) ? VERBOSE
                                                     : NORMAL);
    int status = EXIT_DONE;
    if (is_set(&options, OPTION_HELP))
        print_help(command, commands);
    else if (is_set(&options, OPTION_VERSION))
        printf("bitmill %s\n", bitmill_version());
    else if (command)
        status = run_supervised(command, &options);
    else
        quit(EXIT_USAGE, "a command is needed; see bitmill --help");

    progress_clear();
    output_flush(&(struct output){.file = stdout});
    options_free(&options);
    exit_program(status);
}
