/* `bitmill index`: selects the action, and implements remove and compact. */
#include "commands.h"
#include "console.h"
#include "index/actions.h"
#include "input_options.h"
#include "os_destination.h"
#include "output.h"
#include "reports/text.h"
#include "search/database.h"
#include "search/naming.h"

#include <stdlib.h>
#include <string.h>

static void verify_if_asked(const struct options *options, const char *path) {
    if (!is_set(options, OPTION_VERIFY))
        return;
    struct collection index = open_index_file(path, false);
    collection_free(&index);
}

static struct phrase size_of(const char *path) {
    struct os_status status;
    return format_bytes(os_status_at(path, &status) ? status.bytes : 0);
}

static void remove_from_index(const struct options *options) {
    struct collection index =
        open_index_file(options->operands[1], is_set(options, OPTION_SKIP_CHECKSUM));
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_index_file_describe(index.file, &info, NULL, NULL);
    struct names names = load_names(options->operands[2]);
    uint64_t *numbers = info.has_ids ? NULL : numbers_of(&names, &index);
    uint64_t removed = 0;
    bitmill_index_file_remove_args args = {.struct_size = sizeof args,
                                           .path = index.name,
                                           /* Already checked when the file was opened. */
                                           .skip_checksum = true,
                                           .rows = numbers,
                                           .row_count = numbers ? names.count : 0,
                                           .ids = names.items,
                                           .id_count = numbers ? 0 : names.count,
                                           .removed = &removed,
                                           .ignore_missing =
                                               is_set(options, OPTION_IGNORE_MISSING)};
    bitmill_call call = call_with_progress("removing");
    bitmill_error error;
    require(bitmill_index_file_remove(&args, &call, &error), &error);
    verify_if_asked(options, index.name);
    note_removal(index.name, "removed", removed);
    free(numbers);
    names_free(&names);
    collection_free(&index);
}

static void compact_index(const struct options *options) {
    const char *path = options->operands[1];
    struct phrase before = size_of(path);
    bitmill_call call = call_with_progress("compacting");
    bitmill_error error;
    require(bitmill_index_file_compact(path, &call, &error), &error);
    verify_if_asked(options, path);
    note("%s: compacted from %s to %s", path, before.text, size_of(path).text);
}

#define OPTIONS_FOR_ROWS OPTION_IDS, OPTION_METRIC, OPTION_CODE_BITS, ROW_FILE_OPTIONS

static const struct action {
    const char *name, *operands;
    size_t least, most; /* the number of operands allowed */
    enum option_id options[24];
    void (*run)(const struct options *options);
} actions[] = {
    {"create", "FILE... -o INDEX", 1, SIZE_MAX, {OPTIONS_FOR_ROWS, OPTION_OUTPUT}, create_index},
    {"add", "INDEX FILE...", 2, SIZE_MAX, {OPTIONS_FOR_ROWS, OPTION_SKIP_CHECKSUM}, add_to_index},
    {"upsert",
     "INDEX FILE...",
     2,
     SIZE_MAX,
     {OPTIONS_FOR_ROWS, OPTION_SKIP_CHECKSUM},
     upsert_into_index},
    {"remove", "INDEX IDS", 2, 2, {OPTION_SKIP_CHECKSUM, OPTION_IGNORE_MISSING}, remove_from_index},
    {"compact", "INDEX", 1, 1, {NO_OPTION}, compact_index},
    {"info", "INDEX", 1, 1, {OPTION_JSON, OPTION_SKIP_CHECKSUM, OPTION_OUTPUT}, describe_index},
};

static void check_option(const struct options *options, const struct action *action,
                         enum option_id id) {
    if (is_set(options, id) && !is_among(id, action->options))
        quit(EXIT_USAGE, "%s is not an option of index %s; see bitmill index --help",
             spelling_of(options, id).text, action->name);
}

static const struct action *chosen_action(const struct options *options) {
    const char *choices = "choose from create, add, upsert, remove, compact, info";
    if (options->operand_count == 0)
        quit(EXIT_USAGE, "index needs an action; %s", choices);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (!strcmp(options->operands[0], actions[i].name))
            return &actions[i];
    quit(EXIT_USAGE, "'%s' is not an action of index; %s", options->operands[0], choices);
}

/* Runs an action that replaces the file, and warns if hard links or the group were lost. The
 * library cannot warn here, because its notes need a context. */
static void run_replacing(const struct action *action, const struct options *options) {
    bool creates = action->run == create_index;
    const char *path = creates ? options->values[OPTION_OUTPUT] : options->operands[1];
    if (creates && path)
        output_refuse_closed_descriptor(path);
    struct os_status old, new;
    bool existed = path && os_status_at(path, &old);
    action->run(options);
    if (!existed || !os_status_at(path, &new) || os_is_same_file(&new, &old))
        return;
    if (old.links > 1)
        note("%s: " HARD_LINKS_KEEP_THE_OLD, path);
    if (new.group != old.group)
        note("%s: " GROUP_IS_LOST, path);
}

static int run(const struct options *options) {
    const struct action *action = chosen_action(options);
    size_t files = options->operand_count - 1;
    if (files < action->least || files > action->most)
        quit(EXIT_USAGE, "index %s takes %s, but was given %zu file%s", action->name,
             action->operands, files, files == 1 ? "" : "s");
    check_option(options, action, OPTION_OUTPUT);
    for (const enum option_id *id = index_command.options; *id; id++)
        check_option(options, action, *id);
    if (action->run == create_index || action->run == compact_index)
        run_replacing(action, options);
    else
        action->run(options);
    return EXIT_DONE;
}

const struct command index_command = {
    "index",
    "create, change or describe an index file",
    "  bitmill index create FILE... -o INDEX.bmx [--ids FILE] [--metric M] [--code-bits 8|1]\n"
    "  bitmill index add INDEX.bmx FILE... [--ids FILE]\n"
    "  bitmill index upsert INDEX.bmx FILE... [--ids FILE]\n"
    "  bitmill index remove INDEX.bmx IDS [--ignore-missing]\n"
    "  bitmill index compact INDEX.bmx\n"
    "  bitmill index info INDEX.bmx [--json]\n\n"
    "The files are read as search reads them. IDS is a file with one id per line, or one row\n"
    "number if the rows have no ids. upsert replaces the rows that have the same ids as new rows.\n"
    "compact erases removed and replaced rows from the file. No device is used.\n"
    "If a change fails or is killed, the file holds either the old index or the new one.\n"
    "Operations: create add upsert remove compact info.\n",
    {OPTIONS_FOR_ROWS, OPTION_SKIP_CHECKSUM, OPTION_IGNORE_MISSING, OPTION_JSON},
    run,
    .meanings = {{OPTION_OUTPUT, "FILE",
                  "the index file that create writes, or the file that info prints to"},
                 {OPTION_VERIFY, NULL,
                  "check the file afterwards, and compare new rows with their source"},
                 {OPTION_JSON, NULL, "for info, print one JSON document"}},
    .unlisted = {OPTION_DEVICE, OPTION_VARIANT, OPTION_PORTABLE, OPTION_DUMP_KERNELS,
                 OPTION_VERBOSE}};
