/* Python's arrays and keywords, read as the command reads its files and options. */
#include "guard.h"

#include "face.h"
#include "narrowing.h"
#include "search/criteria.h"
#include "search/origin.h"
#include "search/settling.h"

#include <stdlib.h>
#include <string.h>

struct bridge_storage {
    struct collection collection;
    struct origin origin;
};

/* The arguments of any one call. */
struct task {
    const char *options;
    const bridge_source *source;
    bridge_rows *rows;
    const bridge_model *model;
    struct input *input; /* open while a file is read */
    bitmill_int_type *type;
};

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

static struct options parse_options(const char *text) {
    struct options options = {0};
    for (const char *name = text; *name; name = after(after(name))) {
        enum option_id id = NO_OPTION + 1;
        while (id < OPTION_END && strcmp(option_name(id), name) != 0)
            id++;
        if (id == OPTION_END)
            quit(EXIT_USAGE, "%s is not an option", name);
        options.values[id] = after(name);
    }
    return options;
}

static struct shape shape_of(const bridge_source *source) {
    if (source->rank == 1)
        return (struct shape){1, {source->width}};
    if (source->rank == 3)
        return (struct shape){
            3, {source->rows, source->width / source->last_extent, source->last_extent}};
    return (struct shape){2, {source->rows, source->width}};
}

static struct array borrow_array(const bridge_source *source) {
    return (struct array){.name = source->name,
                          .type = {source->kind, source->item_bytes},
                          .shape = shape_of(source),
                          .count = source->rows * source->width,
                          .data = (void *)source->data,
                          .is_borrowed = true};
}

static struct collection *take_source(struct task *task, const struct options *options,
                                      bool may_be_index) {
    const bridge_source *source = task->source;
    task->rows->storage = memory_for(1, sizeof *task->rows->storage);
    struct collection *collection = &task->rows->storage->collection;
    if (source->is_file) {
        input_open(task->input, source->name);
        read_collection(options, task->input, may_be_index, collection);
    } else if (source->fingerprint_bits) {
        *collection = borrowed_fingerprints(source->name, source->data, source->rows,
                                            source->fingerprint_bits);
    } else {
        adopt_array(collection, borrow_array(source));
    }
    return collection;
}

static void deliver(bridge_rows *rows) {
    const struct collection *collection = &rows->storage->collection;
    rows->args = index_args_of(collection);
    rows->file = collection->file;
    rows->encoding = encoding_name(collection->encoding);
}

static bitmill_status run_task(void (*work)(void *), struct task task, bridge_messages *messages) {
    struct input input = {.descriptor = -1};
    task.input = &input;
    bitmill_status status = run_guarded(work, &task, messages);
    if (task.source->is_file)
        input_close(&input);
    return status;
}

static void read_database(void *user) {
    struct task *task = user;
    struct options options = parse_options(task->options);
    struct collection *database = take_source(task, &options, true);
    if (database->width == 0 && !is_set(&options, OPTION_BITS))
        quit(EXIT_USAGE, "%s: has no rows, and does not say how long they would be",
             database->name);
    settle_database(&options, database, database);
    deliver(task->rows);
    task->rows->storage->origin = origin_of(database);
    task->rows->args.metadata = task->rows->storage->origin.text;
}

bitmill_status bridge_read_database(const bridge_source *source, const char *options,
                                    bridge_rows *rows, bridge_messages *messages) {
    struct task task = {.options = options, .source = source, .rows = rows};
    return run_task(read_database, task, messages);
}

static void read_queries(void *user) {
    struct task *task = user;
    struct options options = parse_options(task->options);
    struct collection index = task->model->storage->collection; /* threads share the model */
    settle_database(&options, &index, take_source(task, &options, false));
    deliver(task->rows);
}

bitmill_status bridge_read_queries(const bridge_model *model, const bridge_source *source,
                                   const char *options, bridge_rows *rows,
                                   bridge_messages *messages) {
    struct task task = {.options = options, .source = source, .rows = rows, .model = model};
    return run_task(read_queries, task, messages);
}

bool bridge_search_plainly(const bridge_model *model, const bridge_criteria *criteria,
                           const void *queries, char kind, unsigned item_bytes, size_t count,
                           size_t width, void *scores, void *rows) {
    const struct collection *index = &model->storage->collection;
    bridge_source source = {.name = "queries",
                            .data = queries,
                            .kind = kind,
                            .item_bytes = item_bytes,
                            .rows = count,
                            .width = width};
    bridge_rows encoded = {0};
    bridge_messages messages = {0};
    bool is_plain = bridge_read_queries(model, &source, "", &encoded, &messages) == BITMILL_OK &&
                    !messages.has_warning;
    bitmill_search_args args = criteria->args;
    args.index = index->index;
    args.queries = encoded.args.input;
    args.query_count = count;
    args.query_bytes = encoded.args.row_bytes;
    args.query_element = encoded.args.element;
    bridge_hits hits = {.scores = scores, .rows = rows, .count = count * args.k};
    is_plain = is_plain &&
               bridge_search(index->context, &args, &hits, NULL, &(bitmill_error){0}) == BITMILL_OK;
    bridge_free_rows(&encoded);
    return is_plain;
}

static void read_new_rows(void *user) {
    struct task *task = user;
    struct options options = parse_options(task->options);
    settle_new_rows(&options, &task->model->storage->collection,
                    take_source(task, &options, false));
    deliver(task->rows);
}

bitmill_status bridge_read_new_rows(const bridge_model *model, const bridge_source *source,
                                    const char *options, bridge_rows *rows,
                                    bridge_messages *messages) {
    struct task task = {.options = options, .source = source, .rows = rows, .model = model};
    return run_task(read_new_rows, task, messages);
}

static void read_integers(void *user) {
    struct task *task = user;
    task->rows->storage = memory_for(1, sizeof *task->rows->storage);
    struct array *array = &task->rows->storage->collection.array;
    *array = borrow_array(task->source);
    *task->type = narrow_array(array, *task->type);
    task->rows->args.input.host = array->data;
}

bitmill_status bridge_read_integers(const bridge_source *source, bitmill_int_type *type,
                                    bridge_rows *rows, bridge_messages *messages) {
    struct task task = {.source = source, .rows = rows};
    task.type = type;
    return run_task(read_integers, task, messages);
}

void bridge_free_rows(bridge_rows *rows) {
    if (rows->storage)
        collection_free(&rows->storage->collection);
    free(rows->storage);
}

struct recollection {
    bitmill_context *context;
    bitmill_index *index;
    bridge_model *model;
};

static void recall_model(void *user) {
    const struct recollection *task = user;
    bridge_model *model = task->model;
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_error error;
    require(bitmill_index_describe(task->index, &info, &error), &error);
    model->storage = memory_for(1, sizeof *model->storage);
    struct collection *index = &model->storage->collection;
    *index =
        (struct collection){.name = "the index", .index = task->index, .context = task->context};
    recall_origin(index, &info);
    model->encoding = encoding_name(index->encoding);
    model->kind = index->array.type.kind;
    model->item_bytes = index->array.type.bytes;
}

bitmill_status bridge_recall_model(bitmill_context *context, bitmill_index *index,
                                   bridge_model *model, bridge_messages *messages) {
    return run_guarded(recall_model, &(struct recollection){context, index, model}, messages);
}

void bridge_free_model(bridge_model *model) {
    free(model->storage);
}

struct criteria_task {
    const char *options;
    bitmill_metric usual;
    bridge_criteria *criteria;
};

static void fill_criteria(void *user) {
    const struct criteria_task *task = user;
    struct options options = parse_options(task->options);
    bridge_criteria *criteria = task->criteria;
    criteria->args = read_criteria(&options, task->usual);
    if (criteria->args.float_cutoff) {
        criteria->float_cutoff = *criteria->args.float_cutoff;
        criteria->args.float_cutoff = &criteria->float_cutoff;
    }
}

bitmill_status bridge_read_criteria(const char *options, bitmill_metric usual,
                                    bridge_criteria *criteria, bridge_messages *messages) {
    return run_guarded(fill_criteria, &(struct criteria_task){options, usual, criteria}, messages);
}
