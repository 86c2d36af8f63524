/* The commands of the program. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "command_line.h"

extern const struct command devices_command, popcount_command, bitextract_command,
    bitinsert_command, bitpack_command, bitunpack_command, bsmad_command, matmul_command,
    search_command, index_command, cluster_command, pick_command, bandwidth_command, check_command,
    bench_command, run_command;

/* How much of a file goes to the library in one call, which bounds a command's own memory. */
#define PIECE_BYTES (32 * MIB)

#endif
