/* Reads lists of ids, and finds the rows that they refer to. */
#include "naming.h"

#include "console.h"
#include "files.h"
#include "input_options.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct names load_requested(const char *path, struct names_request request) {
    struct input input;
    struct names names;
    open_input(&input, path);
    names_load(&input, request, &names);
    check_input(&input);
    input_close(&input);
    return names;
}

struct names load_names(const char *path) {
    struct names names = load_requested(path, (struct names_request){0});
    if (names.count == 0)
        note("%s lists no ids or row numbers", names.source);
    return names;
}

struct names load_column(const char *path, const char *column) {
    return load_requested(path, (struct names_request){column, HEADER_PRESENT});
}

void give_ids(const struct options *options, struct collection *collections, size_t count) {
    const char *path = sole_value(options, OPTION_IDS);
    if (!path)
        return;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (collections[i].file || collections[i].ids)
            quit(EXIT_USAGE, "--ids is for rows that have none, but %s %s", collections[i].name,
                 collections[i].file ? "is an index, which got its ids when it was created"
                                     : "has its own");
        rows += collections[i].rows;
    }
    struct table_hints hints = table_hints_for(options, AS_ROWS);
    struct names_request request = {hints.id_column, hints.header, .are_ids = true, .rows = rows};
    if (request.column && !strcmp(request.column, "none"))
        request.column = NULL;
    struct names names = collections->listed = load_requested(path, request);
    const char **next = names.items;
    for (size_t i = 0; i < count; i++) {
        size_t own = collections[i].rows;
        collections[i].ids = memcpy(memory_for(own, sizeof *next), next, own * sizeof *next);
        next += own;
    }
}

/* The location of a list entry, for messages: ": line 3", or nothing for an option's value. */
static struct phrase line_of(const struct names *names, size_t entry) {
    struct phrase phrase = {""};
    if (names->lines)
        snprintf(phrase.text, sizeof phrase.text, ": line %zu", names->lines[entry]);
    return phrase;
}

uint64_t *numbers_of(const struct names *names, const struct collection *database) {
    uint64_t *rows = memory_for(names->count, sizeof *rows);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (!parse_row_number(name, &rows[i]))
            quit(EXIT_USAGE, "%s%s: '%s' is not a row number, and %s has no ids", names->source,
                 line_of(names, i).text, excerpt_of(name, strlen(name)).text, database->name);
    }
    return rows;
}

static void append_row(struct row_list *list, uint64_t row) {
    if ((list->count & (list->count - 1)) == 0) { /* the capacity doubles at each power of two */
        uint64_t *rows = memory_for(2 * list->count, sizeof *rows);
        if (list->rows)
            memcpy(rows, list->rows, list->count * sizeof *rows);
        free(list->rows);
        list->rows = rows;
    }
    list->rows[list->count++] = row;
}

static void on_row(void *list, size_t entry, uint64_t row) {
    (void)entry;
    append_row(list, row);
}

void append_named(struct row_list *list, const struct names *names,
                  const struct collection *database) {
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_error error;
    require(bitmill_index_describe(database->index, &info, &error), &error);
    if (info.has_ids) {
        bitmill_status status =
            bitmill_index_find(database->index, names->items, names->count, on_row, list, &error);
        if (status != BITMILL_OK)
            quit(exit_status_for(status), "%s: in %s, %s", names->source, database->name,
                 error.message);
        return;
    }
    uint64_t *rows = numbers_of(names, database);
    for (size_t i = 0; i < names->count; i++) {
        if (!bitmill_index_has_row(database->index, rows[i]))
            quit(EXIT_USAGE, "%s%s: %s has no row %" PRIu64 "; %s", names->source,
                 line_of(names, i).text, database->name, rows[i],
                 rows[i] < database->next_row ? "it was removed" : "rows are numbered from 0");
        append_row(list, rows[i]);
    }
    free(rows);
}

struct row_list rows_named_by(const struct options *options, enum option_id id,
                              const struct collection *database) {
    char source[32];
    snprintf(source, sizeof source, "--%s", option_name(id));
    struct row_list list = {0};
    size_t position = 0;
    for (const char *name = NULL; (name = next_value(options, id, &position));)
        append_named(&list, &(struct names){.source = source, .count = 1, .items = &name},
                     database);
    return list;
}

struct collection rows_as_queries(struct runner *runner, const struct collection *database,
                                  struct row_list list) {
    bitmill_index_info info = {.struct_size = sizeof info};
    require(bitmill_index_describe(database->index, &info, &runner->error), &runner->error);
    uint8_t *data = memory_for(list.count, info.row_bytes);
    require(bitmill_index_read(runner->context, database->index, list.rows, list.count, data, NULL,
                               &runner->error),
            &runner->error);
    struct collection queries = {.name = database->name,
                                 .encoding = database->encoding,
                                 .rows = list.count,
                                 .next_row = list.count,
                                 .row_bytes = info.row_bytes,
                                 .element = info.element,
                                 .ids = memory_for(list.count, sizeof *queries.ids),
                                 .numbers = list.rows};
    replace_data(&queries, data);
    for (size_t i = 0; i < list.count; i++)
        queries.ids[i] = row_id(database, list.rows[i]);
    return queries;
}
