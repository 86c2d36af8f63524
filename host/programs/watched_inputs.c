#include "watched_inputs.h"

#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct watched {
    const char *path; /* NULL for standard input */
    struct stat at_start;
} * inputs;
static size_t input_count;
static const bitmill_index_file *index_file;

static bool look_at(const char *path, struct stat *status) {
    return (path ? stat(path, status) : fstat(STDIN_FILENO, status)) == 0 &&
           S_ISREG(status->st_mode);
}

static void watch(const char *path) {
    inputs[input_count].path = path;
    input_count += look_at(path, &inputs[input_count].at_start);
}

void watch_inputs(const struct options *options) {
    inputs = memory_for(options->operand_count + options->given_count + 1, sizeof *inputs);
    for (size_t i = 0; i < options->operand_count; i++)
        watch(options->operands[i]);
    for (size_t i = 0; i < options->given_count; i++)
        watch(options->given[i].value);
    watch(NULL);
}

void watch_index_file(const bitmill_index_file *file) {
    index_file = file;
}

/* Another file that took its name leaves the mapped one as it was. */
static bool has_changed(const struct watched *input) {
    const struct stat *then = &input->at_start;
    struct stat now;
    if (!look_at(input->path, &now) || now.st_ino != then->st_ino)
        return false;
    return now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

static const char *name_of(const struct watched *input) {
    return input->path ? input->path : "standard input";
}

const char *first_changed_input(void) {
    for (size_t i = 0; i < input_count; i++)
        if (has_changed(&inputs[i]))
            return name_of(&inputs[i]);
    return NULL;
}

/* Arrays are mapped privately. An index is mapped as shared, and is made to grow under its readers.
 * A line reads: addresses, permissions, offset, device, inode, path. */
static bool is_mapped_as_array(const struct watched *input) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, inode[32];
    size_t capacity = 0;
    bool is_mapped = false;
    snprintf(inode, sizeof inode, " %ju ", (uintmax_t)input->at_start.st_ino);
    while (maps && !is_mapped && getline(&line, &capacity, maps) > 0)
        is_mapped = strstr(line, " r--p ") && strstr(line, inode);
    free(line);
    if (maps)
        fclose(maps);
    return is_mapped;
}

void refuse_changed_inputs(void) {
    bitmill_error error;
    if (index_file)
        require(bitmill_index_file_confirm(index_file, &error), &error);
    for (size_t i = 0; i < input_count; i++)
        if (has_changed(&inputs[i]) && is_mapped_as_array(&inputs[i]))
            quit(EXIT_USAGE, "%s: " CHANGED_WHILE_READ, name_of(&inputs[i]));
}
