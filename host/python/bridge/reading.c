/* Reads Python's arrays and files through host/intake/, as the command does. */
#include "bridge.h"

#include "conversions.h"
#include "file_kinds.h"
#include "os_files.h"
#include "search/criteria.h"
#include "search/decoding.h"
#include "search/guessed_ids.h"
#include "search/matching.h"
#include "search/origin.h"

#include <stdlib.h>
#include <string.h>

static void keep_note(void *user, const char *text) {
    bridge_messages *messages = user;
    size_t used = strlen(messages->notes);
    snprintf(messages->notes + used, sizeof messages->notes - used, "%s\n", text);
}

static struct feedback feedback_for(bridge_messages *messages) {
    return (struct feedback){.on_note = messages->wants_notes ? keep_note : NULL, .user = messages};
}

static bitmill_status status_of(bool is_done, const struct feedback *feedback,
                                bridge_messages *messages) {
    if (is_done)
        return BITMILL_OK;
    snprintf(messages->error, sizeof messages->error, "%s", feedback->message);
    return feedback->status;
}

/* The kind alone is not enough, because other packages add types to NumPy, such as 8-bit floats. */
static bool is_known_type(struct element_type type) {
    unsigned bytes = type.bytes;
    if (type.kind == 'f')
        return bytes == 2 || bytes == 4 || bytes == 8 || bytes == sizeof(long double);
    if (type.kind == 'i' || type.kind == 'u')
        return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    return type.kind == 'b' && bytes == 1;
}

static bool borrow_array(const bridge_source *source, struct array *array,
                         struct feedback *feedback) {
    *array = (struct array){
        .name = source->name,
        .type = {source->kind, source->item_bytes},
        .shape = {source->rank, {source->extents[0], source->extents[1], source->extents[2]}},
        .data = (void *)source->data,
        .is_borrowed = true,
        .may_exceed_ram = source->is_mapped};
    array->count = shape_count(&array->shape);
    return is_known_type(array->type) || REFUSE(feedback,
                                                "%s holds elements of kind '%c' and %u bits, which "
                                                "bitmill cannot read; convert them to float32",
                                                source->name, source->kind, 8 * source->item_bytes);
}

static bool decode_path(const char *path, const struct row_settings *settings,
                        const struct collection *database, struct collection *collection,
                        struct feedback *feedback) {
    struct input input;
    input_open(&input, path);
    enum file_format format = recognise_format(&input, settings->bits > 0);
    bool is_decoded = reading_ok(&input, feedback) &&
                      (!settings->file.array || is_archive(format) ||
                       REFUSE(feedback, "%s is for .npz and .safetensors files, and %s is neither",
                              OPTION("array"), path)) &&
                      (format == FORMAT_INDEX && !database
                           ? read_index_file(path, false, NULL, collection, feedback)
                           : decode_file(settings, &input, format, database, collection, feedback));
    collection->array.may_exceed_ram = collection->array.mapped_bytes > 0;
    input_close(&input);
    return is_decoded;
}

const char *bridge_foreign_format(const char *path) {
    struct os_status status;
    if (!os_status_at(path, &status) || status.kind != OS_REGULAR)
        return "";
    struct input input;
    input_open(&input, path);
    enum file_format format = format_of(&input);
    input_close(&input);
    switch (format) {
    case FORMAT_PARQUET:
        return "parquet";
    case FORMAT_ARROW:
        return "arrow";
    case FORMAT_HDF5:
    case FORMAT_FPSIM2:
        return "hdf5";
    case FORMAT_FAISS:
        return "faiss";
    default:
        return "";
    }
}

/* `database` is NULL if the source is itself the database. */
static bool decode_source(const bridge_source *source, const struct row_settings *settings,
                          const struct collection *database, bridge_rows *rows,
                          struct feedback *feedback) {
    struct collection *collection = rows->collection =
        allocate_items(1, sizeof *collection, feedback);
    if (!collection)
        return false;
    if (source->is_file)
        return decode_path(source->name, settings, database, collection, feedback);
    if (source->fingerprint_bits) {
        decode_bytes(source->name, source->is_hashes ? HASHES : FPS, source->data,
                     source->extents[0], source->fingerprint_bits, collection);
        return true;
    }
    struct array array;
    return borrow_array(source, &array, feedback) && decode_array(&array, collection, feedback) &&
           (!source->column_names || name_columns(source->column_names, collection, feedback));
}

static void describe(bridge_rows *rows) {
    rows->args = index_args_of(rows->collection);
    rows->file = rows->collection->file;
    rows->encoding = rows->collection->encoding;
}

bitmill_status bridge_read_database(const bridge_source *source,
                                    const struct row_settings *settings, bridge_rows *rows,
                                    bridge_messages *messages) {
    struct feedback feedback = feedback_for(messages);
    if (!decode_source(source, settings, NULL, rows, &feedback) ||
        !check_has_length(settings, rows->collection, &feedback) ||
        !(source->ignores_ids || check_first_ids(rows->collection, 1, &feedback)) ||
        !resolve_search(settings, rows->collection, NULL, &feedback))
        return status_of(false, &feedback, messages);
    describe(rows);
    rows->args.metadata = origin_of(rows->collection, &feedback);
    return status_of(rows->args.metadata != NULL, &feedback, messages);
}

typedef bool resolver(const struct row_settings *settings, struct collection *database,
                      struct collection *other, struct feedback *feedback);

static bitmill_status read_against(resolver *resolve, const bridge_model *model,
                                   const bridge_source *source, const struct row_settings *settings,
                                   bridge_rows *rows, bridge_messages *messages) {
    struct feedback feedback = feedback_for(messages);
    struct collection index = *model->collection; /* threads share the model */
    bool is_read = decode_source(source, settings, &index, rows, &feedback) &&
                   resolve(settings, &index, rows->collection, &feedback);
    if (is_read)
        describe(rows);
    return status_of(is_read, &feedback, messages);
}

bitmill_status bridge_read_queries(const bridge_model *model, const bridge_source *source,
                                   const struct row_settings *settings, bridge_rows *rows,
                                   bridge_messages *messages) {
    return read_against(resolve_search, model, source, settings, rows, messages);
}

static bool resolve_added_rows(const struct row_settings *settings, struct collection *database,
                               struct collection *rows, struct feedback *feedback) {
    return resolve_new_rows(settings, database, rows, feedback) && check_added_ids(rows, feedback);
}

bitmill_status bridge_read_new_rows(const bridge_model *model, const bridge_source *source,
                                    const struct row_settings *settings, bridge_rows *rows,
                                    bridge_messages *messages) {
    return read_against(resolve_added_rows, model, source, settings, rows, messages);
}

/* Reads a matrix to match an index, with default settings. Free `given` even if this fails. */
static bool read_with_defaults(resolver *resolve, struct collection *index, const void *data,
                               char kind, unsigned item_bytes, size_t count, size_t width,
                               struct collection *given) {
    static const struct row_settings no_settings;
    bridge_source source = {.name = "the array",
                            .data = data,
                            .kind = kind,
                            .item_bytes = item_bytes,
                            .rank = 2,
                            .extents = {count, width}};
    struct feedback feedback = {0};
    struct array array;
    *given = (struct collection){0};
    /* A square of bits is read as one row, which would not match the shape of the caller's
     * results. */
    return borrow_array(&source, &array, &feedback) && decode_array(&array, given, &feedback) &&
           resolve(&no_settings, index, given, &feedback) && given->rows == count;
}

bitmill_status bridge_fast_insert(bitmill_context *context, bitmill_index *index, const void *row,
                                  char kind, unsigned item_bytes, size_t count, size_t width,
                                  const char *id, bool replaces, bitmill_index **changed,
                                  const bitmill_call *call, bitmill_error *error) {
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_status status = bitmill_index_describe(index, &info, error);
    struct collection model = {.name = "the index", .context = context}, given = {0};
    bool fits = count == 1 && (id ? info.has_ids : !info.has_ids && !replaces);
    if (status == BITMILL_OK && fits && recall_origin(&model, &info, &(struct feedback){0}) &&
        read_with_defaults(resolve_new_rows, &model, row, kind, item_bytes, count, width, &given)) {
        bitmill_index_args args = index_args_of(&given);
        bitmill_rows rows = {sizeof rows,    count,           args.input,
                             args.row_bytes, id ? &id : NULL, args.offset};
        status = (replaces ? bitmill_index_upsert : bitmill_index_add)(context, index, &rows,
                                                                       changed, call, error);
    }
    collection_free(&given);
    collection_free(&model);
    return status;
}

bool bridge_fast_search(const bridge_model *model, const struct criteria *criteria,
                        const bitmill_filter *filter, const void *queries, char kind,
                        unsigned item_bytes, size_t count, size_t width, void *scores, void *rows) {
    struct collection index = *model->collection, given;
    bool is_done =
        read_with_defaults(resolve_search, &index, queries, kind, item_bytes, count, width, &given);
    bitmill_search_args args = criteria->args;
    args.index = index.index;
    args.filter = filter;
    args.queries.host = given.data;
    args.query_count = count;
    args.query_bytes = given.row_bytes;
    args.query_element = given.element;
    args.hit_rows = rows;
    args.hit_scores = scores;
    bitmill_error error;
    is_done = is_done && bitmill_search(index.context, &args, NULL, &error) == BITMILL_OK;
    collection_free(&given);
    return is_done;
}

bitmill_status bridge_read_integers(const bridge_source *source, bitmill_int_type *type,
                                    bridge_rows *rows, bridge_messages *messages) {
    struct feedback feedback = feedback_for(messages);
    rows->collection = allocate_items(1, sizeof *rows->collection, &feedback);
    bool is_read = rows->collection && borrow_array(source, &rows->collection->array, &feedback) &&
                   narrow_array(&rows->collection->array, type, &feedback);
    if (is_read)
        rows->args.input.host = rows->collection->array.data;
    return status_of(is_read, &feedback, messages);
}

void bridge_free_rows(bridge_rows *rows) {
    if (rows->collection)
        collection_free(rows->collection);
    free(rows->collection);
    free((void *)rows->args.metadata);
}

const char *bridge_encoding_name(enum encoding encoding) {
    return encoding_name(encoding);
}

bitmill_status bridge_recall_model(bitmill_context *context, bitmill_index *index,
                                   bridge_model *model, bridge_messages *messages) {
    struct feedback feedback = feedback_for(messages);
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_error error;
    struct collection *recalled = model->collection =
        allocate_items(1, sizeof *recalled, &feedback);
    if (!recalled || !library_ok(bitmill_index_describe(index, &info, &error), &error, &feedback))
        return status_of(false, &feedback, messages);
    *recalled = (struct collection){.name = "the index", .index = index, .context = context};
    bool is_recalled = recall_origin(recalled, &info, &feedback);
    *model = (bridge_model){.encoding = recalled->encoding,
                            .kind = recalled->array.type.kind,
                            .item_bytes = recalled->array.type.bytes,
                            .scoring = scoring_of(recalled),
                            .fingerprint_type = recalled->fingerprints.header.type,
                            .column_names = recalled->column_names,
                            .collection = recalled};
    return status_of(is_recalled, &feedback, messages);
}

void bridge_free_model(bridge_model *model) {
    if (!model->collection)
        return;
    model->collection->index = NULL; /* Python's snapshot owns the index */
    collection_free(model->collection);
    free(model->collection);
}

bitmill_status bridge_read_criteria(const struct criteria_settings *settings,
                                    const struct scoring *usual, struct criteria *criteria,
                                    bridge_messages *messages) {
    struct feedback feedback = feedback_for(messages);
    return status_of(resolve_criteria(settings, *usual, criteria, &feedback), &feedback, messages);
}
