/* Loads a file of rows or an index file, and makes an index of it on the device. */
#include "database.h"

#include "console.h"
#include "files.h"
#include "input_options.h"
#include "naming.h"
#include "reports/text.h"
#include "search/decoding.h"
#include "search/matching.h"
#include "search/origin.h"
#include "search/vectors.h"
#include "watched_inputs.h"

#include <math.h>
#include <stdlib.h>

struct collection open_index_file(const char *path, bool skip_checksum) {
    struct collection index;
    bitmill_call call = call_with_progress("checking the index");
    require_intake(read_index_file(path, skip_checksum, &call, &index, &console_feedback));
    return index;
}

static struct collection load_path(const struct options *options, const char *path,
                                   const struct collection *database, bool may_be_index) {
    struct row_settings settings = row_settings_of(options);
    struct input input;
    struct collection collection;
    open_input(&input, path);
    enum file_format format = recognise_input(options, &input);
    settings.file.array = array_name_for(options, &input, format);
    if (format == FORMAT_INDEX && may_be_index)
        collection = open_index_file(path, false);
    else
        require_intake(
            decode_file(&settings, &input, format, database, &collection, &console_feedback));
    input_close(&input);
    return collection;
}

struct collection load_collection(const struct options *options, const char *path,
                                  const struct collection *database) {
    return load_path(options, path, database, false);
}

struct collection load_database(const struct options *options, const char *path) {
    return load_path(options, path, NULL, true);
}

struct collection typed_collection(const struct options *options) {
    struct row_settings settings = row_settings_of(options);
    const char **texts = memory_for(options->given_count + 1, sizeof *texts);
    size_t count = 0, position = 0;
    while ((texts[count] = next_value(options, OPTION_QUERY, &position)))
        count++;
    struct collection queries;
    require_intake(decode_typed(&settings, "--query", texts, count, &queries, &console_feedback));
    free(texts);
    return queries;
}

void resolve_database(const struct options *options, struct collection *database,
                      struct collection *queries) {
    struct row_settings settings = row_settings_of(options);
    require_intake(resolve_search(&settings, database, queries, &console_feedback));
    give_ids(options, database, 1);
}

void report_bad_value(const struct collection *rows, bitmill_metric metric) {
    require_intake(check_values(rows, metric, &console_feedback));
}

static void note_division(const bitmill_context *context, const bitmill_index *index) {
    size_t count = bitmill_context_device_count(context);
    for (size_t position = 0; count > 1 && position < count; position++) {
        bitmill_device_info device = {.struct_size = sizeof device};
        bitmill_context_device_at(context, position, &device, NULL);
        make_device_printable(&device);
        verbose_note("device %s (%s) has %zu rows", device.index, device.name,
                     (size_t)bitmill_index_rows_for_device(index, position));
    }
}

void put_on_device(struct runner *runner, struct collection *database, size_t max_device_bytes) {
    bitmill_index_load_args stored = {sizeof stored, .file = database->file,
                                      .max_device_bytes = max_device_bytes, .may_stream = 1};
    bitmill_index_args given = index_args_of(database);
    given.may_stream = true;
    given.max_device_bytes = max_device_bytes;
    bitmill_context *context = runner->context;
    bitmill_index **index = &database->index;
    bitmill_report report = {.struct_size = sizeof report};
    bitmill_call call = {.struct_size = sizeof call, .report = &report};
    double start = wall_seconds();
    bitmill_status status =
        database->file ? bitmill_index_load(context, &stored, index, &call, &runner->error)
                       : bitmill_index_create(context, &given, index, &call, &runner->error);
    if (status == BITMILL_INVALID_ARGUMENT)
        report_bad_value(database, database->metric);
    require(status, &runner->error);
    watch_index_file(database->file);
    runner->total.build_seconds += report.build_seconds;
    verbose_note("indexed %zu rows in %s; the device holds %s", database->rows,
                 format_seconds(fmax(wall_seconds() - start - report.build_seconds, 0)).text,
                 format_bytes(bitmill_index_bytes(*index)).text);
    note_division(context, *index);
}
