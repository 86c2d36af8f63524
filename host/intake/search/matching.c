/* Matches queries or new rows to a database: their columns, their metric and their encoding. */
#include "matching.h"

#include "basics.h"
#include "bits.h"
#include "criteria.h"
#include "encoding.h"
#include "vectors.h"

#include <stdlib.h>
#include <string.h>

/* Columns */

struct column {
    const char *name;
    size_t length, place;
};

static int compare_names(const void *left, const void *right) {
    const struct column *a = left, *b = right;
    int order = strncasecmp(a->name, b->name, smaller(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static void sort_columns(const struct collection *side, struct column *columns) {
    const char *name = side->column_names;
    for (size_t place = 0; place < side->width; place++) {
        columns[place] = (struct column){name, strcspn(name, "\t"), place};
        name += columns[place].length + (name[columns[place].length] != '\0');
    }
    qsort(columns, side->width, sizeof *columns, compare_names);
}

/* The column at `theirs[i].place` goes to `ours[i].place`. */
static bool move_columns(struct collection *side, const struct column *ours,
                         const struct column *theirs, struct feedback *feedback) {
    size_t size = side->array.type.bytes;
    uint8_t *moved = allocate_items(side->array.count, size, feedback);
    if (!moved)
        return false;
    const uint8_t *given = side->array.data;
    for (size_t first = 0; first < side->array.count; first += side->width)
        for (size_t i = 0; i < side->width; i++)
            memcpy(moved + (first + ours[i].place) * size, given + (first + theirs[i].place) * size,
                   size);
    replace_data(side, moved);
    return true;
}

/* If both inputs have the same column names, ignoring case, the columns are matched by name.
 * Otherwise they are matched by position, but a shared name at two positions is refused. */
static bool match_columns(const struct collection *database, struct collection *other,
                          struct feedback *feedback) {
    size_t width = database->width;
    if (!database->column_names || !other->column_names || other->width != width ||
        !strcmp(database->column_names, other->column_names))
        return true;
    struct column *ours = allocate_items(2 * width, sizeof *ours, feedback);
    if (!ours)
        return false;
    struct column *theirs = ours + width;
    sort_columns(database, ours);
    sort_columns(other, theirs);
    bool are_the_same = true;
    const struct column *displaced = NULL;
    for (size_t i = 0; i < width; i++) {
        const struct column *twin = bsearch(&ours[i], theirs, width, sizeof *theirs, compare_names);
        are_the_same &= !compare_names(&ours[i], &theirs[i]) &&
                        (i == 0 || compare_names(&ours[i - 1], &ours[i]));
        displaced = twin && twin->place != ours[i].place ? twin : displaced;
    }
    bool is_matched = !displaced;
    if (displaced && are_the_same) {
        send_note(feedback, "%s: its columns are taken by name, in the order of %s", other->name,
                  database->name);
        is_matched = move_columns(other, ours, theirs, feedback);
    } else if (displaced) {
        is_matched = REFUSE(
            feedback,
            "%s and %s have the column '%s' in different places, and their other names "
            "do not pair up; give the columns of both the same names",
            database->name, other->name, excerpt_of(displaced->name, displaced->length).text);
    }
    free(ours);
    return is_matched;
}

/* Bits or vectors */

bool holds_vectors(const struct row_settings *settings, const struct collection *database) {
    if (database && database->is_resolved)
        return database->encoding == VECTORS;
    if (settings->has_metric)
        return compares_vectors(settings->metric);
    if (!database || settings->encoding || !is_array(database) || database->array.type.kind != 'f')
        return false;
    return database->rows > 0 ? !holds_only_bits(&database->array) : database->width > 0;
}

static void choose_metric(const struct row_settings *settings, struct collection *database,
                          const struct feedback *feedback) {
    database->has_declared_metric = settings->has_metric;
    database->code_bits = settings->code_bits;
    if (settings->has_metric) {
        database->metric = settings->metric;
    } else if (holds_vectors(settings, database)) {
        database->metric = settings->has_radius ? BITMILL_L2 : BITMILL_COSINE;
        send_note(feedback, "%s: %s taken as vectors of %zu dimensions, compared by %s; see %s",
                  database->name, type_of(database).text, database->width,
                  settings->has_radius ? "l2, the squared distance" : "cosine", OPTION("metric"));
    } else {
        database->metric = database->encoding == FPS ? BITMILL_TANIMOTO : BITMILL_HAMMING;
    }
}

/* Refuses the settings that contradict the database's kind of rows, or what it was made with. */
static bool check_settings(const struct row_settings *settings, const struct collection *database,
                           struct feedback *feedback) {
    bitmill_metric metric = settings->has_metric ? settings->metric : database->metric;
    if (!compares_vectors(database->metric)) {
        if (compares_vectors(metric))
            return REFUSE(feedback, "%s compares vectors, but %s is an index of bits",
                          OPTION_WITH("metric", bitmill_metric_name(metric)), database->name);
        return !settings->code_bits ||
               REFUSE(feedback, "%s is for vectors, with %s; these rows are bits",
                      OPTION("code-bits"), OPTION_WITH("metric", "cosine, dot or l2"));
    }
    if (metric != database->metric)
        return REFUSE(feedback, "%s is %s, but %s is an index for %s; build another index for %s",
                      OPTION("metric"), bitmill_metric_name(metric), database->name,
                      bitmill_metric_name(database->metric), bitmill_metric_name(metric));
    if (settings->code_bits && settings->code_bits != database->code_bits)
        return REFUSE(feedback, "%s is %zu, but %s was created with %zu", OPTION("code-bits"),
                      settings->code_bits, database->name, database->code_bits);
    const struct {
        const char *name;
        bool is_given;
    } of_bits[] = {{"encoding", settings->encoding},   {"query-encoding", settings->query_encoding},
                   {"bits", settings->bits},           {"word", settings->word_bits},
                   {"bit-order", settings->bit_order}, {"digits", settings->file.digits}};
    for (size_t i = 0; i < COUNT_OF(of_bits); i++)
        if (of_bits[i].is_given)
            return REFUSE(feedback, "%s is for rows of bits, but the metric %s compares vectors",
                          OPTION(of_bits[i].name), bitmill_metric_name(metric));
    return true;
}

/* The comparison itself */

static bool match(const struct row_settings *settings, struct collection *database,
                  struct collection *other, bool is_queries, struct feedback *feedback) {
    bool is_new = !database->is_resolved;
    if (!check_settings(settings, database, feedback) ||
        (other && !match_columns(database, other, feedback)))
        return false;
    if (compares_vectors(database->metric))
        return (!is_new || take_as_vectors(database, database, false, feedback)) &&
               (!other || take_as_vectors(database, other, !is_queries, feedback));
    return (!is_new || choose_encoding(settings, false, NULL, database, feedback)) &&
           (!other || choose_encoding(settings, is_queries, database, other, feedback)) &&
           match_bits(settings, database, other, feedback);
}

/* A database without rows has no hits to give, so it takes the form of its queries. */
static bool resolve_without_rows(const struct row_settings *settings, struct collection *database,
                                 struct collection *queries, struct feedback *feedback) {
    struct row_settings own = *settings;
    own.encoding = settings->query_encoding || !is_array(queries) ? settings->query_encoding
                                                                  : settings->encoding;
    choose_metric(&own, queries, feedback);
    if (!match(&own, queries, NULL, true, feedback))
        return false;
    bool is_chemistry =
        database->encoding == FPS && queries->metric == BITMILL_HAMMING && !settings->has_metric;
    database->metric = is_chemistry ? BITMILL_TANIMOTO : queries->metric;
    database->encoding = queries->encoding;
    database->width = queries->width;
    database->bits = queries->bits;
    database->row_bytes = queries->row_bytes;
    database->element = queries->element;
    database->high_bit_first = queries->high_bit_first;
    database->code_bits = queries->code_bits;
    database->is_resolved = true;
    return true;
}

bool resolve_search(const struct row_settings *settings, struct collection *database,
                    struct collection *queries, struct feedback *feedback) {
    bool is_new = !database->is_resolved;
    if (is_new && database->rows == 0 && queries)
        return resolve_without_rows(settings, database, queries, feedback);
    if (is_new)
        choose_metric(settings, database, feedback);
    else if (settings->encoding && settings->encoding != database->encoding &&
             database->encoding != VECTORS)
        return REFUSE(feedback, "%s is %s, but %s was made of %s; see %s", OPTION("encoding"),
                      encoding_name(settings->encoding), database->name,
                      encoding_name(database->encoding), OPTION("query-encoding"));
    if (queries && queries->encoding == FPS && database->metric == BITMILL_HAMMING &&
        !database->has_declared_metric)
        database->metric = BITMILL_TANIMOTO;
    if (!match(settings, database, queries, true, feedback))
        return false;
    database->is_resolved = true;
    if (is_new && scoring_of(database).holds_signs)
        send_note(
            feedback,
            "%s: signs alone miss many of the nearest vectors; %s in place of %s finds them all",
            database->name, OPTION_WITH("metric", "cosine"), OPTION_WITH("encoding", "sign"));
    return true;
}

bool resolve_new_rows(const struct row_settings *settings, struct collection *database,
                      struct collection *rows, struct feedback *feedback) {
    return match(settings, database, rows, false, feedback);
}

bool check_has_length(const struct row_settings *settings, const struct collection *database,
                      struct feedback *feedback) {
    return database->width > 0 || settings->bits ||
           REFUSE(feedback, "%s: has no rows, and does not say how long they would be",
                  database->name);
}
