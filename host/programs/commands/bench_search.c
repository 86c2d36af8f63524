/* The cases that `bench` times for search. */
#include "bench_cases.h"

#include "console.h"
#include "files.h"
#include "input_options.h"
#include "os_files.h"
#include "search/true_scores.h"

#include <stdlib.h>
#include <string.h>

/* A number from 0 to 1, or a percentage. */
static double fraction_option(const struct options *options, enum option_id id) {
    const char *text = options->values[id];
    if (!text)
        return 0;
    char *end = NULL;
    double fraction = strtod(text, &end);
    bool is_percentage = !strcmp(end, "%");
    fraction /= is_percentage ? 100 : 1;
    if (end == text || (*end && !is_percentage) || !(fraction >= 0 && fraction <= 1))
        quit(EXIT_USAGE, "--%s is '%s'; it must be a fraction of the rows, such as 0.1 or 10%%",
             option_name(id), text);
    return fraction;
}

static void set_shape(struct search_case *test, size_t rows, size_t queries, size_t length) {
    bool vectors = holds_vectors(&test->rows);
    size_t longest = vectors ? BITMILL_MAX_DIMENSIONS : BITMILL_MAX_SEARCH_BITS;
    if (length > longest)
        quit(EXIT_USAGE, "--shape has rows of %zu %s; search takes at most %zu", length,
             vectors ? "dimensions" : "bits", longest);
    test->rows.rows = rows;
    test->rows.bits = vectors ? 0 : length;
    test->rows.dimensions = vectors ? length : 0;
    test->args.query_count = test->args.all_pairs ? 0 : queries;
}

static void choose_generated_rows(const struct options *options, const size_t *shape,
                                  struct scale scale, struct search_case *test) {
    forbid_option(options, OPTION_QUERIES, "needs --data FILE");
    bool vectors = holds_vectors(&test->rows);
    if (vectors)
        test->rows.element += choice_option(options, OPTION_ELEMENT, element_names + 1, 0);
    test->pattern =
        (enum row_pattern)choice_option(options, OPTION_DATA, row_pattern_names, RANDOM_ROWS);
    if (!pattern_suits(test->pattern, test->rows.element))
        quit(EXIT_USAGE, "--data %s is for %s, but --metric is %s", options->values[OPTION_DATA],
             vectors ? "bits" : "vectors", bitmill_metric_name(test->args.metric));
    if (shape) {
        set_shape(test, shape[0], shape[1], shape[2]);
        return;
    }
    size_t rows = (scale.on_gpu ? 4 * MIB : MIB) / (scale.quick ? 4 : 1) / (vectors ? 8 : 1);
    set_shape(test, rows, scale.on_gpu ? 1024 : scale.matrix_side / 8, vectors ? 384 : 1024);
    test->rows.rows = smaller(rows, scale.stream_bytes / least_row_bytes(&test->rows));
}

static bitmill_element element_of(const struct array *array, bool vectors) {
    if (array->shape.rank != 2 || array->count == 0)
        quit(EXIT_USAGE, "%s: has shape %s; bench needs rows and columns", array->name,
             shape_phrase(&array->shape).text);
    struct phrase type = type_phrase(array->type);
    if (!vectors && !same_type(array->type, UNSIGNED_TYPE(1)))
        quit(EXIT_USAGE, "%s: holds %s; bench takes bits packed in uint8, or a --metric of vectors",
             array->name, type.text);
    if (!vectors)
        return BITMILL_ELEMENT_BIT;
    for (bitmill_element element = BITMILL_ELEMENT_FLOAT32; element_names[element]; element++)
        if (!strcmp(type.text, element_names[element]))
            return element;
    quit(EXIT_USAGE, "%s: holds %s; bench takes vectors of float32, float16, int8 or uint8",
         array->name, type.text);
}

/* A shape selects the first rows and queries of the files. */
static void choose_given_rows(const struct options *options, const size_t *shape,
                              struct search_case *test) {
    static struct array rows, queries; /* read once for all cases, which point into them */
    bool vectors = holds_vectors(&test->rows), all_pairs = test->args.all_pairs;
    forbid_option(options, OPTION_ELEMENT, "is for generated rows");
    if (all_pairs)
        forbid_option(options, OPTION_QUERIES, "cannot go with all pairs");
    else if (!is_set(options, OPTION_QUERIES))
        quit(EXIT_USAGE, "--data %s needs --queries FILE or --all-pairs",
             options->values[OPTION_DATA]);
    if (!rows.name) {
        rows = load_array(options, options->values[OPTION_DATA], 0);
        queries = all_pairs ? rows : load_array(options, options->values[OPTION_QUERIES], 0);
    }
    test->rows.element = element_of(&rows, vectors);
    bitmill_element query_element = element_of(&queries, vectors);
    test->args.query_element = all_pairs ? BITMILL_ELEMENT_BIT : query_element;
    if (queries.shape.extents[1] != rows.shape.extents[1])
        quit(EXIT_USAGE, "%s has %zu columns, but %s has %zu", rows.name, rows.shape.extents[1],
             queries.name, queries.shape.extents[1]);

    size_t whole[] = {rows.shape.extents[0], queries.shape.extents[0],
                      rows.shape.extents[1] * (vectors ? 1 : 8)};
    shape = shape ? shape : whole;
    if (shape[0] > whole[0] || (shape[1] > whole[1] && !all_pairs) || shape[2] != whole[2])
        quit(EXIT_USAGE, "--shape is %zux%zux%zu, but the files hold %zux%zux%zu", shape[0],
             shape[1], shape[2], whole[0], whole[1], whole[2]);
    set_shape(test, shape[0], shape[1], shape[2]);
    test->given = (struct given_rows){os_base_name(rows.name), rows.data, queries.data};
}

static void choose_criteria(const struct options *options, struct search_case *test) {
    test->args = read_criteria(options, (struct scoring){.metric = BITMILL_HAMMING});
    test->args.unique_pairs = is_set(options, OPTION_UNIQUE_PAIRS);
    test->args.earlier = is_set(options, OPTION_EARLIER);
    test->args.all_pairs =
        test->args.unique_pairs || test->args.earlier || is_set(options, OPTION_ALL_PAIRS);
    test->result_form = test->args.k ? AS_ARRAY : AS_LISTS;
    if (is_set(options, OPTION_COUNT))
        test->result_form = AS_COUNTS;
    if (test->args.float_cutoff) {
        test->float_cutoff.is_set = true;
        test->float_cutoff.score = *test->args.float_cutoff;
    }
    test->rows.code_bits = code_bits_option(options);
    if (test->rows.code_bits != 1)
        forbid_option(options, OPTION_CANDIDATES, "needs --code-bits 1");
    else if (test->args.k == 0 || test->result_form == AS_COUNTS)
        quit(EXIT_USAGE, "--code-bits 1 can miss hits, so it needs -k and cannot go with --count");
    if (!compares_vectors(test->args.metric)) {
        forbid_option(options, OPTION_ELEMENT, "needs --metric cosine, dot or l2");
        forbid_option(options, OPTION_CODE_BITS, "needs --metric cosine, dot or l2");
        return;
    }
    test->rows.metric = test->args.metric;
    test->rows.element = BITMILL_ELEMENT_FLOAT32;
}

static void choose_history(const struct options *options, struct search_case *test) {
    test->step = (enum timed_step)choice_option(options, OPTION_TIME, timed_step_names, 0);
    if (test->step != TIME_SEARCH)
        forbid_option(options, OPTION_FILTER, "is for --time search");
    if (test->step == TIME_CREATE) {
        forbid_option(options, OPTION_ADDS, "cannot go with --time create");
        forbid_option(options, OPTION_REMOVED, "cannot go with --time create");
    }
    struct history *history = &test->history;
    history->adds = integer_option(options, OPTION_ADDS, 1, GIB, test->step == TIME_ADD);
    history->rows_per_add = integer_option(options, OPTION_ADD_SIZE, 1, GIB, 100);
    history->removed = fraction_option(options, OPTION_REMOVED);
    if (history->adds == 0)
        forbid_option(options, OPTION_ADD_SIZE, "needs --adds or --time add");
    test->filter.kind = is_set(options, OPTION_FILTER) ? ONLY_LISTED : NO_FILTER;
    test->filter.fraction = fraction_option(options, OPTION_FILTER);
}

struct test_case search_case(const struct options *options, const size_t *shape,
                             struct scale scale) {
    struct search_case test = {
        .rows = {.may_stream = true,
                 .max_device_bytes = size_option(options, OPTION_DEVICE_MEMORY, 0)}};
    choose_criteria(options, &test);
    choose_history(options, &test);
    const char *data = options->values[OPTION_DATA];
    if (data && is_data_path(data))
        choose_given_rows(options, shape, &test);
    else
        choose_generated_rows(options, shape, scale, &test);

    /* Options are first validated with a zero scale, for which the default shape has no rows. */
    size_t added = test.history.adds * test.history.rows_per_add;
    if (added > test.rows.rows && test.rows.rows > 0)
        quit(EXIT_USAGE, "%zu adds of %zu rows are more than the shape's %zu rows",
             test.history.adds, test.history.rows_per_add, test.rows.rows);
    return (struct test_case){.on_host = true, .search = test};
}

bool is_thin_search(const struct test_case *whole) {
    const struct search_case *test = &whole->search;
    bool reads_every_row = test->step == TIME_SEARCH && test->filter.kind == NO_FILTER;
    return reads_every_row && !test->args.all_pairs && test->args.query_count <= THIN_ROWS;
}
