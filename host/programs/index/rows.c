/* `bitmill index create`, `add` and `upsert`: store files of rows in an index file. */
#include "actions.h"
#include "console.h"
#include "files.h"
#include "input_options.h"
#include "os_files.h"
#include "search/bits.h"
#include "search/database.h"
#include "search/guessed_ids.h"
#include "search/matching.h"
#include "search/naming.h"
#include "search/origin.h"
#include "values.h"
#include "watched_inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct sources {
    struct collection *files;
    size_t count, rows;
    struct collection *first; /* the first file that has rows, or else the first file */
    bitmill_rows *batches;
    const bitmill_rows **batch_list;
};

/* Without an `index`, the first file that has rows decides how the later ones are read. */
static struct sources load_sources(const struct options *options, size_t first_operand,
                                   const struct collection *index) {
    struct sources sources = {.count = options->operand_count - first_operand};
    sources.first = sources.files = memory_for(sources.count, sizeof *sources.files);
    for (size_t i = 0; i < sources.count; i++) {
        const struct collection *model = index || sources.first->rows == 0 ? index : sources.first;
        sources.files[i] = load_collection(options, options->operands[first_operand + i], model);
        if (sources.first->rows == 0 && sources.files[i].rows > 0)
            sources.first = &sources.files[i];
    }
    check_array_names(options);
    return sources;
}

/* Encodes the files like the index, and gives them the ids from --ids. The index may have no #type,
 * so each file's #type is also compared with the last one seen. */
static void resolve_sources(const struct options *options, struct collection *database,
                            struct sources *sources) {
    struct row_settings settings = row_settings_of(options);
    const struct collection *typed = database;
    for (struct collection *file = sources->files; file < sources->files + sources->count; file++) {
        require_intake(file == database ||
                       resolve_new_rows(&settings, database, file, &console_feedback));
        require_intake(match_types(&settings, typed, file, &console_feedback));
        typed = *file->fingerprints.header.type ? file : typed;
        sources->rows += file->rows;
        if (database->next_row == 0) { /* an empty index takes its offset from its first rows */
            database->offset = file->offset;
            database->next_row = file->rows;
        }
    }
    give_ids(options, sources->files, sources->count);
}

/* A file with some missing ids uses row numbers in their place. Those match the index's row numbers
 * only if the file comes first. */
static void require_ids_alike(const struct collection *file, const char *model, bool has_ids,
                              bool comes_first) {
    if (file->rows == 0)
        return;
    if (file->numerals && !comes_first)
        quit(EXIT_USAGE, "%s: only some rows have an id; in an index, all have one or none",
             file->name);
    if (has_ids && !file->ids)
        quit(EXIT_USAGE, "%s has ids, but %s has none; give them with --ids", model, file->name);
    if (!has_ids && file->ids)
        quit(EXIT_USAGE, "%s has no ids, but %s has; in an index, all rows have one or none", model,
             file->listed.source ? file->listed.source : file->name);
}

static void make_batches(struct sources *sources) {
    refuse_changed_inputs();
    sources->batches = memory_for(sources->count, sizeof *sources->batches);
    sources->batch_list = memory_for(sources->count, sizeof(bitmill_rows *));
    for (size_t i = 0; i < sources->count; i++) {
        const struct collection *file = &sources->files[i];
        sources->batches[i] = (bitmill_rows){.struct_size = sizeof(bitmill_rows),
                                             .count = file->rows,
                                             .input.host = file->data,
                                             .row_bytes = file->row_bytes,
                                             .ids = file->ids,
                                             .offset = file->offset};
        sources->batch_list[i] = &sources->batches[i];
    }
}

static void require_written(bitmill_status status, const bitmill_error *error,
                            const struct sources *sources, bitmill_metric metric) {
    refuse_changed_inputs();
    for (size_t i = 0; status == BITMILL_INVALID_ARGUMENT && i < sources->count; i++)
        report_bad_value(&sources->files[i], metric);
    require(status, error);
}

/* For --verify: iterates over the index's rows and the source files' rows together. */
struct read_back {
    const struct collection *index, *file, *end;
    uint64_t first_row; /* the row number of the current file's first row */
    size_t matched;
};

static bool compare_rows(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct read_back *cursor = user;
    size_t row_bytes = visited_row_bytes(cursor->index);
    for (uint64_t row = larger(first_row, cursor->first_row); row < first_row + count; row++) {
        while (cursor->file < cursor->end && row >= cursor->first_row + cursor->file->rows)
            cursor->first_row += cursor->file++->rows;
        if (cursor->file == cursor->end)
            return false;
        const uint8_t *given =
            cursor->file->data + (row - cursor->first_row) * cursor->file->row_bytes;
        cursor->matched +=
            !memcmp((const char *)rows + (row - first_row) * row_bytes, given, row_bytes);
    }
    return true;
}

static void read_back(const char *path, const struct sources *sources, uint64_t first_row) {
    struct collection index = open_index_file(path, false);
    struct read_back cursor = {.index = &index,
                               .file = sources->files,
                               .end = sources->files + sources->count,
                               .first_row = first_row};
    require_intake(visit_rows(&index, compare_rows, &cursor, &console_feedback));
    if (cursor.matched != sources->rows)
        quit(EXIT_WRONG, "verification failed: %s has %zu of the %zu rows as they were given", path,
             cursor.matched, sources->rows);
    collection_free(&index);
}

static void finish_change(const struct options *options, const char *path, struct sources *sources,
                          uint64_t first_row) {
    bool verifies = is_set(options, OPTION_VERIFY);
    if (verifies)
        read_back(path, sources, first_row);
    note("%s: stored %zu row%s, numbered from %" PRIu64 "%s", path, sources->rows,
         sources->rows == 1 ? "" : "s", first_row, verifies ? ", verified" : "");
    for (size_t i = 0; i < sources->count; i++)
        collection_free(&sources->files[i]);
    free(sources->files);
    free(sources->batches);
    free(sources->batch_list);
}

static bool is_same_file(const char *path, const char *other) {
    struct os_status a, b;
    return other && os_status_at(path, &a) &&
           (strcmp(other, "-") ? os_status_at(other, &b) : os_status_of(OS_STANDARD_INPUT, &b)) &&
           os_is_same_file(&a, &b);
}

static const char *new_index_path(const struct options *options) {
    static const char *const of_other_formats[] = {".npy", ".npz", ".fps", ".gz",
                                                   ".csv", ".tsv", ".txt"};
    const char *path = options->values[OPTION_OUTPUT];
    if (!path || !*path || !strcmp(path, "-"))
        quit(EXIT_USAGE, "index create needs a file to write: -o INDEX.bmx");
    bool is_input = is_same_file(path, options->values[OPTION_IDS]);
    for (size_t i = 1; i < options->operand_count; i++)
        is_input |= is_same_file(path, options->operands[i]);
    if (is_input)
        quit(EXIT_USAGE, "%s: is also an input; write to another file", path);
    for (size_t i = 0; i < COUNT_OF(of_other_formats); i++)
        if (has_extension(path, of_other_formats[i]))
            quit(EXIT_USAGE, "%s: an index is not a %s file; end its name in .bmx", path,
                 of_other_formats[i]);
    return path;
}

void create_index(const struct options *options) {
    const char *path = new_index_path(options);
    struct sources sources = load_sources(options, 1, NULL);
    struct collection *first = sources.first;
    struct row_settings settings = row_settings_of(options);
    require_intake(check_has_length(&settings, first, &console_feedback) &&
                   resolve_search(&settings, first, NULL, &console_feedback));
    resolve_sources(options, first, &sources);
    for (struct collection *file = sources.files; file < sources.files + sources.count; file++)
        require_ids_alike(file, first->name, first->ids != NULL, file == first);
    require_intake(check_first_ids(sources.files, sources.count, &console_feedback));
    make_batches(&sources);

    char *origin = origin_of(first, &console_feedback);
    require_intake(origin != NULL);
    bitmill_index_args index = index_args_of(first);
    index.rows = 0;
    index.metadata = origin;
    bitmill_index_file_create_args args = {.struct_size = sizeof args,
                                           .path = path,
                                           .index = &index,
                                           .batches = sources.batch_list,
                                           .batch_count = sources.count};
    bitmill_call call = call_with_progress("writing the index");
    bitmill_error error;
    require_written(bitmill_index_file_create(&args, &call, &error), &error, &sources,
                    index.metric);
    free(origin);
    finish_change(options, path, &sources, 0);
}

void note_removal(const char *path, const char *verb, uint64_t rows) {
    note("%s: %s %" PRIu64 " row%s%s", path, verb, rows, rows == 1 ? "" : "s",
         rows ? "; the bytes stay in the file until index compact" : "");
}

static void insert_rows(const struct options *options, bool replaces) {
    struct collection index =
        open_index_file(options->operands[1], is_set(options, OPTION_SKIP_CHECKSUM));
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_index_file_describe(index.file, &info, NULL, NULL);
    struct sources sources = load_sources(options, 2, &index);
    resolve_sources(options, &index, &sources);
    for (struct collection *file = sources.files; file < sources.files + sources.count; file++) {
        if (replaces && info.next_row > 0 && !info.has_ids)
            quit(EXIT_USAGE, "%s has no ids, so no row can be replaced; use index add", index.name);
        if (replaces && file->rows > 0 && !file->ids)
            quit(EXIT_USAGE, "%s has no ids, which say what to replace; give them with --ids",
                 file->name);
        if (info.next_row > 0)
            require_ids_alike(file, index.name, info.has_ids, false);
        else /* in an empty index, the first rows decide whether there are ids */
            require_ids_alike(file, sources.first->name, sources.first->ids != NULL, false);
        require_intake(check_added_ids(file, &console_feedback));
    }
    make_batches(&sources);

    uint64_t first_row = 0, replaced = 0;
    bitmill_index_file_add_args args = {.struct_size = sizeof args,
                                        .path = index.name,
                                        .element = info.element,
                                        .high_bit_first = info.high_bit_first,
                                        /* Already checked when the file was opened. */
                                        .skip_checksum = true,
                                        .bits = info.bits,
                                        .dimensions = info.dimensions,
                                        .batches = sources.batch_list,
                                        .batch_count = sources.count,
                                        .first_row = &first_row,
                                        .replaced = &replaced};
    bitmill_call call = call_with_progress("adding");
    bitmill_error error;
    bitmill_status status = replaces ? bitmill_index_file_upsert(&args, &call, &error)
                                     : bitmill_index_file_add(&args, &call, &error);
    require_written(status, &error, &sources, info.metric);
    finish_change(options, index.name, &sources, first_row);
    if (replaces)
        note_removal(index.name, "replaced", replaced);
    collection_free(&index);
}

void add_to_index(const struct options *options) {
    insert_rows(options, false);
}

void upsert_into_index(const struct options *options) {
    insert_rows(options, true);
}
