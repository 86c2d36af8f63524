/* Detects input files that change while a command reads them. */
#include "watched_inputs.h"

#include "console.h"
#include "os_files.h"
#include "spool.h"

static struct watched {
    const char *path; /* NULL for standard input */
    struct os_status at_start;
    bool is_mapped; /* mapped as an array; index files may grow, so they do not count */
} * inputs;
static size_t input_count;
static const bitmill_index_file *index_file;

static bool look_at(const char *path, struct os_status *status) {
    return (path ? os_status_at(path, status) : os_status_of(OS_STANDARD_INPUT, status)) &&
           status->kind == OS_REGULAR;
}

static void watch(const char *path) {
    inputs[input_count] = (struct watched){.path = path};
    input_count += look_at(path, &inputs[input_count].at_start);
}

static void mark_mapped(int descriptor) {
    struct os_status status;
    if (os_status_of(descriptor, &status))
        for (size_t i = 0; i < input_count; i++)
            inputs[i].is_mapped |= os_is_same_file(&inputs[i].at_start, &status);
}

void watch_inputs(const struct options *options) {
    on_file_mapped = mark_mapped;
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

/* If another file has replaced the input under its name, the mapped file is unchanged. */
static bool has_changed(const struct watched *input) {
    const struct os_status *then = &input->at_start;
    struct os_status now;
    if (!look_at(input->path, &now) || !os_is_same_file(&now, then))
        return false;
    return now.bytes != then->bytes || now.modified != then->modified;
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

void refuse_changed_inputs(void) {
    bitmill_error error;
    if (index_file)
        require(bitmill_index_file_confirm(index_file, &error), &error);
    for (size_t i = 0; i < input_count; i++)
        if (inputs[i].is_mapped && has_changed(&inputs[i]))
            quit(EXIT_USAGE, "%s: " CHANGED_WHILE_READ, name_of(&inputs[i]));
}
