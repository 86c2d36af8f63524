#include "database.h"

#include "console.h"
#include "files.h"
#include "naming.h"
#include "reports/text.h"
#include "search/origin.h"
#include "search/vectors.h"

#include <math.h>

static struct collection load_path(const struct options *options, const char *path,
                                   bool may_be_index) {
    struct input input;
    struct collection collection;
    open_input(&input, path);
    read_collection(options, &input, may_be_index, &collection);
    input_close(&input);
    return collection;
}

struct collection load_collection(const struct options *options, const char *path) {
    return load_path(options, path, false);
}

struct collection open_index_file(const char *path, bool skip_checksum) {
    struct collection index;
    read_index_file(path, skip_checksum, &index);
    return index;
}

struct collection load_database(const struct options *options, const char *path) {
    struct collection database = load_path(options, path, true);
    give_ids(options, &database, 1);
    return database;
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
                                      .max_device_bytes = max_device_bytes};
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
        blame_bad_value(database, database->metric);
    require(status, &runner->error);
    runner->total.build_seconds += report.build_seconds;
    verbose_note("indexed %zu rows in %s; the device holds %s", database->rows,
                 format_seconds(fmax(wall_seconds() - start - report.build_seconds, 0)).text,
                 format_bytes(bitmill_index_bytes(*index)).text);
    note_division(context, *index);
}
