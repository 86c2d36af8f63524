#include "listing.h"

#include "console.h"
#include "criteria.h"
#include "values.h"

#include <inttypes.h>
#include <string.h>

static bool is_binary(const char *path) {
    return path && (has_extension(path, ".npy") || has_extension(path, ".bin") ||
                    has_extension(path, ".raw"));
}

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
    if (is_binary(path) && !counts)
        quit(EXIT_USAGE, "-o %s: hits are a table of text; for arrays, pass --indices and --scores",
             path);
    int standard = is_standard(path) + is_standard(options->values[OPTION_INDICES]) +
                   is_standard(options->values[OPTION_SCORES]);
    if (standard > 1)
        quit(EXIT_USAGE, "only one of -o, --indices and --scores can be standard output");
}

static struct array_output open_array(const char *path, struct element_type type,
                                      const struct shape *shape) {
    if (!path)
        return (struct array_output){0};
    if (size_product(shape_count(shape), type.bytes) > PTRDIFF_MAX)
        quit(EXIT_USAGE, "%s: no file can hold an array of shape %s; lower -k", path,
             shape_phrase(shape).text);
    struct array_output array = {output_open(path)};
    array.writer = output_writer(&array.output, type, shape);
    return array;
}

struct listing listing_open(const struct options *options, const bitmill_search_args *args,
                            const struct collection *database, const struct collection *queries) {
    const char *path = options->values[OPTION_OUTPUT];
    struct listing listing = {database,
                              queries,
                              args->metric,
                              args->k,
                              .separator = path && has_extension(path, ".csv") ? ',' : '\t',
                              .counts_only = is_set(options, OPTION_COUNT)};
    struct shape shape = {2, {queries->rows, args->k}};
    listing.indices = open_array(options->values[OPTION_INDICES], SIGNED_TYPE(8), &shape);
    listing.scores =
        open_array(options->values[OPTION_SCORES],
                   args->metric == BITMILL_HAMMING ? SIGNED_TYPE(4) : FLOAT_TYPE(8), &shape);
    if (is_binary(path))
        listing.counts = open_array(path, SIGNED_TYPE(8), &(struct shape){1, {queries->rows}});
    else if (path || !(listing.indices.output.file || listing.scores.output.file))
        listing.table = output_open(path);
    return listing;
}

/* It waits for the first result, so that a search that cannot start prints nothing. */
static void write_heading(struct listing *listing) {
    if (listing->has_heading || !listing->table.file)
        return;
    listing->has_heading = true;
    if (listing->counts_only)
        fprintf(listing->table.file, "query%ccount\n", listing->separator);
    else
        fprintf(listing->table.file, "query%ctarget%c%s\n", listing->separator, listing->separator,
                metric_name(listing->metric));
}

static void write_quoted(FILE *file, const char *text) {
    fputc('"', file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

static void write_name(const struct listing *listing, const struct collection *side, size_t row) {
    FILE *file = listing->table.file;
    const char *id = row_id(side, row);
    if (!id)
        fprintf(file, "%zu", row);
    else if (listing->separator == ',' && strpbrk(id, ",\""))
        write_quoted(file, id);
    else
        fputs(id, file);
    fputc(listing->separator, file);
}

static double similarity(bitmill_score score) {
    return (double)score.numerator / score.denominator;
}

static void write_line(const struct listing *listing, size_t query, const bitmill_hit *hit) {
    write_name(listing, listing->queries, query);
    write_name(listing, listing->database, hit->row);
    if (listing->metric == BITMILL_HAMMING)
        fprintf(listing->table.file, "%" PRIu32 "\n", hit->score.numerator);
    else
        fprintf(listing->table.file, "%.6f\n", similarity(hit->score));
}

static void append(struct array_output *array, const void *element) {
    if (!array->output.file)
        return;
    writer_append(&array->writer, element, 1);
    output_check(&array->output);
}

/* NULL stands for a place that no hit fills. */
static void write_place(struct listing *listing, const bitmill_hit *hit) {
    append(&listing->indices, &(int64_t){hit ? (int64_t)hit->row : -1});
    if (listing->metric == BITMILL_HAMMING)
        append(&listing->scores, &(int32_t){hit ? (int32_t)hit->score.numerator : -1});
    else
        append(&listing->scores, &(double){hit ? similarity(hit->score) : -1});
}

void list_hits(struct listing *listing, size_t query, const bitmill_hit *hits, size_t count) {
    if (listing->table.file) {
        write_heading(listing);
        for (size_t i = 0; i < count; i++)
            write_line(listing, query, &hits[i]);
        output_check(&listing->table);
    }
    if (listing->indices.output.file || listing->scores.output.file)
        for (size_t i = 0; i < listing->k; i++)
            write_place(listing, i < count ? &hits[i] : NULL);
}

void list_count(struct listing *listing, size_t query, uint64_t count) {
    append(&listing->counts, &count);
    if (listing->table.file) {
        write_heading(listing);
        write_name(listing, listing->queries, query);
        fprintf(listing->table.file, "%" PRIu64 "\n", count);
    }
}

void listing_commit(struct listing *listing) {
    write_heading(listing);
    struct output *outputs[] = {&listing->table, &listing->indices.output, &listing->scores.output,
                                &listing->counts.output};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i]->file)
            output_flush(outputs[i]);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i]->file)
            output_commit(outputs[i]);
}
