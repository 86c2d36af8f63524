#include "commands.h"
#include "console.h"
#include "reports/text.h"
#include "runner.h"
#include "search/agreement.h"
#include "search/criteria.h"
#include "search/listing.h"
#include "values.h"

#include <stdlib.h>

struct search {
    struct runner runner;
    struct listing listing;
    bitmill_index_args rows;
    bitmill_search_args args;
    size_t query_count, next_to_verify;
};

static void check_options(const struct options *options) {
    size_t files = options->operand_count;
    if (files != 1 && files != 2)
        quit(EXIT_USAGE,
             "search needs a database and at most one file of queries, but was given %zu files",
             files);
    if (files == 2)
        forbid_option(options, OPTION_QUERY, "cannot go with a file of queries");
    else
        forbid_option(options, OPTION_QUERY_ENCODING, "needs a file of queries");
    if (files == 2 || is_set(options, OPTION_QUERY))
        forbid_option(options, OPTION_UNIQUE_PAIRS, "is for a search without queries");
    check_listing_options(options, read_criteria(options, BITMILL_HAMMING).k);
}

/* Queries come in order, and as many of them are compared as the budget allows. */
static void verify_query(struct search *search, size_t query, const bitmill_hit *hits,
                         size_t count) {
    struct comparison *comparison = &search->runner.comparison;
    if (!search->runner.verifies || query != search->next_to_verify)
        return;
    compare_search(&search->rows, &search->args, query, hits, count, comparison);
    runner_judge(&search->runner, 0);
    search->next_to_verify = next_sample(comparison, query, search->query_count,
                                         affordable_queries(&search->rows, comparison));
}

static bool on_hits(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    struct search *search = user;
    verify_query(search, query, hits, count);
    list_hits(&search->listing, query, hits, count);
    if (search->listing.table.file != stdout)
        progress("search: %zu of %zu queries", (size_t)query + 1, search->query_count);
    return true;
}

static bitmill_index *build_index(struct search *search) {
    struct runner *runner = &search->runner;
    bitmill_index *index = NULL;
    double start = wall_seconds();
    require(bitmill_index_create(runner->context, &search->rows, &index, NULL, &runner->error),
            &runner->error);
    verbose_note("indexed %zu rows in %s; the device holds %s", search->rows.rows,
                 format_seconds(wall_seconds() - start).text,
                 format_bytes(bitmill_index_bytes(index)).text);
    return index;
}

static void find_hits(struct search *search) {
    struct runner *runner = &search->runner;
    bitmill_search_args *args = &search->args;
    bitmill_index *index = build_index(search);
    args->index = index;
    if (search->listing.counts_only) {
        args->counts = memory_for(search->query_count, sizeof *args->counts);
    } else {
        args->on_hits = on_hits;
        args->user = search;
    }
    runner_record(runner, bitmill_search(runner->context, args, &runner->call, &runner->error));
    for (size_t query = 0; args->counts && query < search->query_count; query++) {
        verify_query(search, query, NULL, args->counts[query]);
        list_count(&search->listing, query, args->counts[query]);
    }
    free(args->counts);
    bitmill_index_destroy(index);
}

/* For all pairs, `queries` is `database`. */
static void search_among(const struct options *options, const struct collection *database,
                         const struct collection *queries) {
    bool chemistry = database->encoding == FPS || queries->encoding == FPS;
    struct search search = {
        .rows = {sizeof search.rows,
                 database->rows,
                 database->bits,
                 {.host = database->data},
                 database->row_bytes,
                 database->high_bit_first,
                 .may_stream = true},
        .args = read_criteria(options, chemistry ? BITMILL_TANIMOTO : BITMILL_HAMMING),
        .query_count = queries->rows};
    if (queries == database) {
        search.args.all_pairs = true;
        search.args.unique_pairs = is_set(options, OPTION_UNIQUE_PAIRS);
    } else {
        search.args.query_count = queries->rows;
        search.args.queries.host = queries->data;
        search.args.query_bytes = queries->row_bytes;
    }
    search.listing = listing_open(options, &search.args, database, queries);
    runner_open(&search.runner, options);
    find_hits(&search);
    listing_commit(&search.listing);
    runner_summarise(&search.runner, (double)database->rows * (double)queries->rows, "pair/s");
    runner_close(&search.runner);
}

static int run(const struct options *options) {
    check_options(options);
    struct collection database = load_collection(options->operands[0]), given = {0};
    if (options->operand_count == 2)
        given = load_collection(options->operands[1]);
    else if (is_set(options, OPTION_QUERY))
        given = typed_collection(options);
    struct collection *queries = given.name ? &given : &database;
    reconcile(options, &database, queries);
    search_among(options, &database, queries);
    collection_free(&database);
    collection_free(&given);
    return EXIT_DONE;
}

const struct command search_command = {
    "search",
    "find the nearest rows of bits",
    "  bitmill search DATABASE [QUERIES | --query HEX] [-k N] [--radius R | --threshold T]\n"
    "                 [--count] [--unique-pairs] [--indices I.npy] [--scores S.npy]\n\n"
    "The files are .npy arrays, FPS or FPS.gz. Without queries, each row is searched among the "
    "others.\n"
    "Prints query, target and score, best first. The metric is Tanimoto for FPS, else Hamming.\n"
    "Encodings: bits (0/1 or -1/+1), packed, packed-128 (int8 bytes minus 128), sign (value > "
    "0).\n",
    {OPTION_K, OPTION_METRIC, OPTION_RADIUS, OPTION_THRESHOLD, OPTION_QUERY, OPTION_COUNT,
     OPTION_UNIQUE_PAIRS, OPTION_INDICES, OPTION_SCORES, OPTION_ENCODING, OPTION_QUERY_ENCODING,
     OPTION_BITS, OPTION_BIT_ORDER},
    run};
