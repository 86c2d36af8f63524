/* Builds the library's filters from --only, --except, --only-pairs and --except-pairs. */
#include "selection.h"

#include "console.h"

#include <stdlib.h>
#include <string.h>

static int by_number(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static struct row_list list_for(const struct named_rows *named, uint64_t query) {
    return named->lists[named->list_count == 1 ? 0 : query];
}

/* ---- Files of pairs ---- */

/* A query's id, or the number that the output shows for it if it has no id. */
struct query_name {
    const char *id;
    uint64_t number;
    size_t query;
};

static int by_name(const void *left, const void *right) {
    const struct query_name *a = left, *b = right;
    return a->id && b->id ? strcmp(a->id, b->id) : by_number(&a->number, &b->number);
}

struct query_names {
    size_t count;
    struct query_name *sorted;
};

static struct query_names name_queries(const struct collection *queries) {
    struct query_names names = {.sorted = memory_for(queries->next_row, sizeof *names.sorted)};
    for (size_t query = 0; query < queries->next_row; query++)
        if (!queries->index || bitmill_index_has_row(queries->index, query))
            names.sorted[names.count++] = (struct query_name){
                row_id(queries, query), queries->numbers ? queries->numbers[query] : query, query};
    qsort(names.sorted, names.count, sizeof *names.sorted, by_name);
    return names;
}

/* Returns the first query with this id or number, or NULL. Queries with equal ids are adjacent. */
static const struct query_name *find_query(struct query_names names, const char *text) {
    struct query_name wanted = {.id = names.count && names.sorted->id ? text : NULL};
    if (!wanted.id && !parse_row_number(text, &wanted.number))
        return NULL;
    const struct query_name *found =
        bsearch(&wanted, names.sorted, names.count, sizeof wanted, by_name);
    while (found && found > names.sorted && by_name(found - 1, found) == 0)
        found--;
    return found;
}

static void read_pairs(const char *path, const struct collection *database,
                       const struct collection *queries, struct row_list *lists) {
    if (!strcmp(path, "-")) /* it is read once for each column */
        quit(EXIT_USAGE, "a table of pairs must be a file, and not standard input");
    struct names left = load_column(path, "query"), right = load_column(path, "target");
    if (left.count == 0)
        note("%s has no pairs", left.source);
    struct query_names names = name_queries(queries);
    for (size_t i = 0; i < larger(left.count, right.count); i++) {
        size_t left_line = i < left.count ? left.lines[i] : SIZE_MAX,
               right_line = i < right.count ? right.lines[i] : SIZE_MAX;
        if (left_line != right_line)
            quit(EXIT_USAGE, "%s: line %zu needs both a query and a target", left.source,
                 smaller(left_line, right_line));
        const char *text = left.items[i];
        const struct query_name *first = find_query(names, text);
        if (!first)
            quit(EXIT_USAGE, "%s: line %zu: no query is named '%s'", left.source, left_line,
                 excerpt_of(text, strlen(text)).text);
        struct names target = {right.source, 1, &right.items[i], &right.lines[i]};
        for (const struct query_name *name = first;
             name < names.sorted + names.count && by_name(name, first) == 0; name++)
            append_named(&lists[name->query], &target, database);
    }
    free(names.sorted);
    names_free(&left);
    names_free(&right);
}

/* ---- The selection ---- */

static struct named_rows read_option(const struct options *options, enum option_id id,
                                     const struct collection *database,
                                     const struct collection *queries) {
    if (!is_set(options, id))
        return (struct named_rows){0};
    bool has_pairs = id == OPTION_ONLY_PAIRS || id == OPTION_EXCEPT_PAIRS;
    struct named_rows named = {.is_set = true,
                               .excludes = id == OPTION_EXCEPT || id == OPTION_EXCEPT_PAIRS,
                               .list_count = has_pairs ? larger(queries->next_row, 1) : 1};
    named.lists = memory_for(named.list_count, sizeof *named.lists);
    size_t position = 0;
    for (const char *path = NULL; (path = next_value(options, id, &position));) {
        if (has_pairs) {
            read_pairs(path, database, queries, named.lists);
        } else {
            struct names names = load_names(path);
            append_named(named.lists, &names, database);
            names_free(&names);
        }
    }
    for (size_t i = 0; i < named.list_count; i++)
        if (named.lists[i].count > 0)
            qsort(named.lists[i].rows, named.lists[i].count, sizeof(uint64_t), by_number);
    return named;
}

/* Each option narrows the filter that the earlier options built. */
static bitmill_filter *make_filter(struct runner *runner, const bitmill_index *index,
                                   const struct selection *selection, size_t query) {
    bitmill_filter *filter = NULL;
    for (size_t i = 0; i < COUNT_OF(selection->options); i++) {
        const struct named_rows *named = &selection->options[i];
        if (!named->is_set)
            continue;
        struct row_list list = list_for(named, query);
        bitmill_filter *wider = filter;
        bitmill_filter_args args = {sizeof args, index,      named->excludes,
                                    list.rows,   list.count, .within = wider};
        require(bitmill_filter_create(runner->context, &args, &filter, NULL, &runner->error),
                &runner->error);
        bitmill_filter_destroy(wider);
    }
    return filter;
}

struct selection select_rows(const struct options *options, struct runner *runner,
                             const struct collection *database, const struct collection *queries,
                             bitmill_search_args *args) {
    static const enum option_id ids[] = {OPTION_ONLY, OPTION_EXCEPT, OPTION_ONLY_PAIRS,
                                         OPTION_EXCEPT_PAIRS};
    struct selection selection = {0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        selection.options[i] = read_option(options, ids[i], database, queries);
        selection.filter_count = larger(selection.filter_count, selection.options[i].list_count);
    }
    selection.filters = memory_for(selection.filter_count, sizeof(bitmill_filter *));
    for (size_t i = 0; i < selection.filter_count; i++)
        selection.filters[i] = make_filter(runner, database->index, &selection, i);
    if (selection.filter_count == 1)
        args->filter = selection.filters[0];
    else if (selection.filter_count > 1)
        args->filters = (const bitmill_filter *const *)selection.filters;
    return selection;
}

bool may_be_hit(const struct selection *selection, uint64_t query, uint64_t row) {
    for (size_t i = 0; i < COUNT_OF(selection->options); i++) {
        const struct named_rows *named = &selection->options[i];
        if (!named->is_set)
            continue;
        struct row_list list = list_for(named, query);
        bool is_listed =
            list.count > 0 && bsearch(&row, list.rows, list.count, sizeof row, by_number);
        if (is_listed == named->excludes)
            return false;
    }
    return true;
}

void selection_free(struct selection *selection) {
    for (size_t i = 0; i < selection->filter_count; i++)
        bitmill_filter_destroy(selection->filters[i]);
    free(selection->filters);
    for (size_t i = 0; i < COUNT_OF(selection->options); i++) {
        for (size_t list = 0; list < selection->options[i].list_count; list++)
            free(selection->options[i].lists[list].rows);
        free(selection->options[i].lists);
    }
}
