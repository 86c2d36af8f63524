#include "settling.h"

#include "agreement.h"
#include "criteria.h"
#include "encoding.h"
#include "face.h"
#include "spelling.h"
#include "values.h"
#include "vectors.h"

static void forbid_options_of_bits(const struct options *options, bitmill_metric metric) {
    static const enum option_id of_bits[] = {OPTION_ENCODING,  OPTION_QUERY_ENCODING, OPTION_BITS,
                                             OPTION_BIT_ORDER, OPTION_QUERY,          OPTION_DIGITS,
                                             OPTION_COLUMN};
    for (size_t i = 0; i < COUNT_OF(of_bits); i++)
        if (is_set(options, of_bits[i]))
            quit(EXIT_USAGE, "--%s is for rows of bits, but the metric %s compares vectors",
                 option_name(of_bits[i]), bitmill_metric_name(metric));
}

static void forbid_options_of_vectors(const struct options *options) {
    const char *why = "is for vectors, with --metric cosine, dot or l2; these rows are bits";
    forbid_option(options, OPTION_CODE_BITS, why);
    forbid_option(options, OPTION_CANDIDATES, why);
}

/* A database without rows goes by its queries, and then by its own type. */
static bool looks_like_vectors(const struct collection *database,
                               const struct collection *queries) {
    const struct collection *side = database->rows > 0 ? database : queries;
    return is_array(side) && side->array.type.kind == 'f' &&
           (side->rows > 0 ? !holds_only_bits(&side->array) : side->width > 0);
}

static bitmill_metric choose_metric(const struct options *options,
                                    const struct collection *database,
                                    const struct collection *queries) {
    bool is_chemistry = database->encoding == FPS || queries->encoding == FPS;
    if (is_set(options, OPTION_METRIC) || is_set(options, OPTION_ENCODING) || !is_array(database) ||
        !looks_like_vectors(database, queries))
        return metric_option(options, is_chemistry ? BITMILL_TANIMOTO : BITMILL_HAMMING);
    bitmill_metric metric = is_set(options, OPTION_RADIUS) ? BITMILL_L2 : BITMILL_COSINE;
    note("%s: %s taken as vectors of %zu dimensions, compared by %s; see --metric", database->name,
         type_of(database).text, database->width,
         metric == BITMILL_L2 ? "l2, the squared distance" : "cosine");
    return metric;
}

static void settle_vectors(const struct options *options, struct collection *database,
                           struct collection *queries) {
    forbid_options_of_bits(options, database->metric);
    database->code_bits = code_bits_option(options);
    take_as_vectors(database, database->metric);
    if (queries != database)
        take_as_vectors(queries, database->metric);
    if (database->width == 0) /* an empty array of one axis */
        require_same_dimensions(&(struct collection){.width = larger(queries->width, 1)}, database);
    require_same_dimensions(database, queries);
}

/* An index of vectors was made for one metric and one kind of code. */
static void require_own_settings(const struct options *options, const struct collection *index) {
    bitmill_metric metric = metric_option(options, index->metric);
    bool is_vectors = index->encoding == VECTORS;
    if (is_vectors && metric != index->metric)
        quit(EXIT_USAGE, "--metric is %s, but %s is an index for %s, which serves no other",
             bitmill_metric_name(metric), index->name, bitmill_metric_name(index->metric));
    if (!is_vectors && compares_vectors(metric))
        quit(EXIT_USAGE, "--metric %s compares vectors, but %s is an index of bits",
             bitmill_metric_name(metric), index->name);
    size_t code_bits = code_bits_option(options);
    if (is_vectors && code_bits && code_bits != index->code_bits)
        quit(EXIT_USAGE, "--code-bits is %zu, but %s was created with %zu", code_bits, index->name,
             index->code_bits);
    if (is_vectors)
        forbid_options_of_bits(options, metric);
    else
        forbid_options_of_vectors(options);
}

static void conform(const struct options *options, enum option_id encoding,
                    const struct collection *database, struct collection *other) {
    if (database->encoding == VECTORS) {
        take_as_vectors(other, database->metric);
        require_same_dimensions(database, other);
    } else {
        conform_bits(options, encoding, database, other);
    }
}

static void settle_index(const struct options *options, struct collection *index,
                         struct collection *queries) {
    require_own_settings(options, index);
    enum encoding encoding = encoding_option(options, OPTION_ENCODING);
    if (encoding != UNDECIDED && encoding != index->encoding)
        quit(EXIT_USAGE, "--encoding is %s, but %s was made of %s; see --query-encoding",
             encoding_name(encoding), index->name, encoding_name(index->encoding));
    if (queries != index)
        conform(options, OPTION_QUERY_ENCODING, index, queries);
    else if (index->encoding != VECTORS)
        check_length_option(options, index);
    if (queries->encoding == FPS && index->metric == BITMILL_HAMMING && !index->has_declared_metric)
        index->metric = BITMILL_TANIMOTO;
}

static void warn_of_signs(const struct options *options, const struct collection *database) {
    if (database->encoding != SIGN || database->array.type.kind != 'f')
        return;
    if (!is_indexed(database))
        note("%s: signs alone miss many of the nearest vectors; --metric cosine in place of "
             "--encoding sign finds them all",
             database->name);
    if (is_set(options, OPTION_THRESHOLD) && !is_set(options, OPTION_METRIC))
        note("warning: --threshold %s is a %s similarity of the signs, not a cosine",
             options->values[OPTION_THRESHOLD],
             is_distance(database->metric) ? "Tanimoto" : bitmill_metric_name(database->metric));
}

void settle_database(const struct options *options, struct collection *database,
                     struct collection *queries) {
    split_hash_lists(options, database, queries);
    if (is_indexed(database)) {
        settle_index(options, database, queries);
    } else {
        database->metric = choose_metric(options, database, queries);
        database->has_declared_metric = is_set(options, OPTION_METRIC);
        if (compares_vectors(database->metric)) {
            settle_vectors(options, database, queries);
        } else {
            forbid_options_of_vectors(options);
            reconcile_bits(options, database, queries);
        }
    }
    warn_of_signs(options, database);
}

void settle_new_rows(const struct options *options, const struct collection *database,
                     struct collection *rows) {
    require_own_settings(options, database);
    split_hash_list(options, OPTION_ENCODING, database, rows);
    conform(options, OPTION_ENCODING, database, rows);
    if (database->encoding == VECTORS)
        require_same_element(database, rows);
}
