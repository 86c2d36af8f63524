/* Writes the results of a search as a table, as arrays, or both. */
#include "listing.h"

#include "console.h"
#include "search/criteria.h"
#include "values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_standard(const char *path) {
    return path && !strcmp(path, "-");
}

void check_listing_options(const struct options *options, size_t k) {
    const char *path = options->values[OPTION_OUTPUT];
    bool counts = is_set(options, OPTION_COUNT);
    if (counts || k == 0) {
        const char *why =
            counts ? "cannot go with --count" : "needs -k, the number of columns in its array";
        forbid_option(options, OPTION_INDICES, why);
        forbid_option(options, OPTION_SCORES, why);
    }
    if (is_array_path(path) && !counts)
        quit(EXIT_USAGE, "-o %s: hits are a table of text; for arrays, pass --indices and --scores",
             path);
    int standard = is_standard(path) + is_standard(options->values[OPTION_INDICES]) +
                   is_standard(options->values[OPTION_SCORES]);
    if (standard > 1)
        quit(EXIT_USAGE, "only one of -o, --indices and --scores can be standard output");
}

static struct array_output open_array(const char *path) {
    return (struct array_output){.output = path ? output_open(path) : (struct output){0}};
}

struct listing listing_open(const struct options *options) {
    const char *path = options->values[OPTION_OUTPUT];
    struct listing listing = {.counts_only = is_set(options, OPTION_COUNT)};
    listing.indices = open_array(options->values[OPTION_INDICES]);
    listing.scores = open_array(options->values[OPTION_SCORES]);
    listing.matrix = open_array(options->values[OPTION_MATRIX]);
    if (is_array_path(path))
        listing.counts = open_array(path);
    else if (path || !(has_hit_arrays(&listing) || listing.matrix.output.file))
        listing.table = output_open(path);
    listing.cells = cells_for(&listing.table, options);
    return listing;
}

static void start_array(struct array_output *array, struct element_type type,
                        const struct shape *shape) {
    if (!array->output.file)
        return;
    if (size_product(shape_count(shape), type.bytes) > PTRDIFF_MAX)
        quit(EXIT_USAGE, "%s: no file can hold an array of shape %s; lower -k",
             array->output.path ? array->output.path : "standard output", shape_phrase(shape).text);
    array->writer = output_writer(&array->output, type, shape);
}

static struct element_type type_of_scores(bitmill_metric metric) {
    if (compares_vectors(metric))
        return FLOAT_TYPE(4);
    return metric == BITMILL_HAMMING ? SIGNED_TYPE(4) : FLOAT_TYPE(8);
}

void listing_start(struct listing *listing, const bitmill_search_args *args,
                   const struct collection *database, const struct collection *queries) {
    listing->database = database;
    listing->queries = queries;
    listing->metric = args->metric;
    listing->k = args->k;
    struct shape shape = {2, {queries->next_row, args->k}};
    start_array(&listing->indices, SIGNED_TYPE(8), &shape);
    start_array(&listing->scores, type_of_scores(args->metric), &shape);
    start_array(&listing->matrix, type_of_scores(args->metric),
                &(struct shape){2, {queries->next_row, database->next_row}});
    start_array(&listing->counts, SIGNED_TYPE(8), &(struct shape){1, {queries->next_row}});
}

/* The heading is written with the first result, so a search that cannot start prints nothing. */
static void write_heading(struct listing *listing) {
    if (listing->has_heading || !listing->table.file)
        return;
    listing->has_heading = true;
    if (listing->counts_only)
        fprintf(listing->table.file, "query%ccount\n", listing->cells.separator);
    else
        fprintf(listing->table.file, "query%ctarget%c%s\n", listing->cells.separator,
                listing->cells.separator, bitmill_metric_name(listing->metric));
}

static void write_name(struct listing *listing, const struct collection *side, size_t row) {
    write_row_id(&listing->cells, side, row);
    fputc(listing->cells.separator, listing->table.file);
}

static struct scored_row missing_hit(bitmill_metric metric) {
    if (!compares_vectors(metric))
        return (struct scored_row){-1, -1};
    return (struct scored_row){-1, is_distance(metric) ? INFINITY : -INFINITY};
}

static void write_line(struct listing *listing, size_t query, struct scored_row hit) {
    FILE *file = listing->table.file;
    write_name(listing, listing->queries, query);
    write_name(listing, listing->database, (size_t)hit.row);
    write_score(file, listing->metric, hit.score);
    fputc('\n', file);
}

static void append(struct array_output *array, const void *element) {
    if (!array->output.file)
        return;
    writer_append(&array->writer, element, 1);
    output_check(&array->output);
}

static void append_hit(struct listing *listing, struct scored_row hit) {
    append(&listing->indices, &hit.row);
    if (compares_vectors(listing->metric))
        append(&listing->scores, &(float){(float)hit.score});
    else if (listing->metric == BITMILL_HAMMING)
        append(&listing->scores, &(int32_t){(int32_t)hit.score});
    else
        append(&listing->scores, &hit.score);
}

/* Appends one query's results to each array. */
static void write_arrays(struct listing *listing, struct hit_list list) {
    append(&listing->counts, &(uint64_t){list.count});
    if (has_hit_arrays(listing))
        for (size_t i = 0; i < listing->k; i++)
            append_hit(listing,
                       i < list.count ? scored_row_at(list, i) : missing_hit(listing->metric));
    listing->next_query++;
}

static void skip_to(struct listing *listing, size_t query) {
    while (listing->next_query < query)
        write_arrays(listing, (struct hit_list){0});
}

void list_hits(struct listing *listing, size_t query, struct hit_list list) {
    if (listing->table.file) {
        write_heading(listing);
        for (size_t i = 0; i < list.count; i++)
            write_line(listing, query, scored_row_at(list, i));
        output_check(&listing->table);
    }
    skip_to(listing, query);
    write_arrays(listing, list);
}

void list_count(struct listing *listing, size_t query, uint64_t count) {
    if (listing->table.file) {
        write_heading(listing);
        write_name(listing, listing->queries, query);
        fprintf(listing->table.file, "%" PRIu64 "\n", count);
        output_check(&listing->table);
    }
    skip_to(listing, query);
    write_arrays(listing, (struct hit_list){.count = count});
}

void list_scores(struct listing *listing, const void *scores) {
    writer_append(&listing->matrix.writer, scores, listing->database->next_row);
    output_check(&listing->matrix.output);
}

void listing_commit(struct listing *listing) {
    write_heading(listing);
    skip_to(listing, listing->queries->next_row);
    struct output *outputs[] = {&listing->table, &listing->indices.output, &listing->scores.output,
                                &listing->counts.output, &listing->matrix.output};
    output_commit_all(outputs, COUNT_OF(outputs));
    note_guarded_ids(&listing->cells);
}
