/* `bitmill search`: reads the rows and queries, calls the library, and passes on the results. */
#include "commands.h"
#include "console.h"
#include "input_options.h"
#include "search/database.h"
#include "search/listing.h"
#include "search/verifier.h"
#include "values.h"

#include <stdlib.h>

/* On a device that uses host memory, copying the rows to fresh pages takes longer than a few
 * queries do. The rows are then streamed through a buffer that stays in the cache. */
#define FEW_QUERIES 4096
#define STREAMING_BYTES (32 * MIB)

struct search {
    struct collection database, given;
    struct collection *queries; /* the database, for all pairs */
    bitmill_search_args args;
    struct runner runner;
    struct listing listing;
    struct verifier verifier;
};

static void check_options(const struct options *options) {
    size_t files = options->operand_count;
    if (files != 1 && files != 2)
        quit(EXIT_USAGE,
             "search needs a database and at most one file of queries, but was given %zu files",
             files);
    if (files == 2) {
        forbid_option(options, OPTION_QUERY, "cannot go with a file of queries");
        forbid_option(options, OPTION_QUERY_ID, "cannot go with a file of queries");
    } else {
        forbid_option(options, OPTION_QUERY_ENCODING, "needs a file of queries");
    }
    if (is_set(options, OPTION_QUERY))
        forbid_option(options, OPTION_QUERY_ID, "cannot go with --query");
    if (files == 2 || is_set(options, OPTION_QUERY) || is_set(options, OPTION_QUERY_ID)) {
        forbid_option(options, OPTION_UNIQUE_PAIRS, "is for a search without queries");
        forbid_option(options, OPTION_EARLIER, "is for a search without queries");
    }
    static const enum option_id of_hits[] = {
        OPTION_K,      OPTION_RADIUS,       OPTION_THRESHOLD,  OPTION_EXCLUSIVE,
        OPTION_ONLY,   OPTION_EXCEPT,       OPTION_ONLY_PAIRS, OPTION_EXCEPT_PAIRS,
        OPTION_COUNT,  OPTION_UNIQUE_PAIRS, OPTION_EARLIER,    OPTION_INDICES,
        OPTION_SCORES, OPTION_CANDIDATES,   OPTION_OUTPUT};
    for (size_t i = 0; is_set(options, OPTION_MATRIX) && i < COUNT_OF(of_hits); i++)
        forbid_option(options, of_hits[i],
                      "cannot go with --matrix, which writes every score and lists no hits");
    if (is_set(options, OPTION_METRIC)) /* check the criteria before reading any file */
        read_criteria(options, (struct scoring){.metric = BITMILL_HAMMING});
    check_listing_options(options, k_option(options));
}

static void check_codes(const struct options *options, const struct search *search) {
    if (search->database.code_bits != 1) {
        forbid_option(options, OPTION_CANDIDATES, "is for --code-bits 1; this search is exact");
        return;
    }
    forbid_option(options, OPTION_COUNT,
                  "needs an exact search, and codes of one bit can miss hits");
    if (search->args.k == 0)
        quit(EXIT_USAGE,
             "with codes of one bit, a cutoff needs -k too: only the best candidates are scored");
}

/* Filter files are read after the outputs are opened, so they must be protected in advance. */
static void protect_files_of(const struct options *options, enum option_id id) {
    size_t position = 0;
    for (const char *path = NULL; (path = next_value(options, id, &position));)
        output_protect_path(path);
}

static void read_files(const struct options *options, struct search *search) {
    search->database = load_database(options, options->operands[0]);
    if (options->operand_count == 2)
        search->given = load_collection(options, options->operands[1], &search->database);
    else if (is_set(options, OPTION_QUERY))
        search->given = typed_collection(options);
    search->queries = search->given.name ? &search->given : &search->database;
    resolve_database(options, &search->database, search->given.name ? &search->given : NULL);
    search->args = read_criteria(options, scoring_of(&search->database));
    check_codes(options, search);
    protect_files_of(options, OPTION_ONLY);
    protect_files_of(options, OPTION_EXCEPT);
    protect_files_of(options, OPTION_ONLY_PAIRS);
    protect_files_of(options, OPTION_EXCEPT_PAIRS);
}

static size_t device_memory(const struct options *options, const struct search *search) {
    bool has_few_queries = is_set(options, OPTION_QUERY_ID) ||
                           (search->given.name && search->given.rows <= FEW_QUERIES);
    bool streams = has_few_queries && search->runner.device.unified_memory;
    return size_option(options, OPTION_DEVICE_MEMORY, streams ? STREAMING_BYTES : 0);
}

static void choose_queries(const struct options *options, struct search *search) {
    bitmill_search_args *args = &search->args;
    if (is_set(options, OPTION_QUERY_ID)) {
        struct row_list rows = rows_named_by(options, OPTION_QUERY_ID, &search->database);
        search->given = rows_as_queries(&search->runner, &search->database, rows);
        search->queries = &search->given;
    }
    if (search->queries == &search->database) {
        args->all_pairs = true;
        args->unique_pairs = is_set(options, OPTION_UNIQUE_PAIRS);
        args->earlier = is_set(options, OPTION_EARLIER);
    } else {
        args->query_count = search->given.rows;
        args->queries.host = search->given.data;
        args->query_bytes = search->given.row_bytes;
        args->query_element = search->given.element;
    }
}

static void show_progress(const struct search *search, uint64_t query) {
    if (search->listing.table.file != stdout && search->listing.matrix.output.file != stdout)
        progress("search: %zu of %zu queries", (size_t)query + 1, search->queries->next_row);
}

static bool take_hits(struct search *search, uint64_t query, struct hit_list list) {
    verify_query(&search->verifier, query, list);
    list_hits(&search->listing, query, list);
    show_progress(search, query);
    return true;
}

static bool on_scores(void *user, uint64_t query, const void *scores) {
    struct search *search = user;
    verify_scores(&search->verifier, query, scores, search->database.next_row);
    list_scores(&search->listing, scores);
    show_progress(search, query);
    return true;
}

static bool on_hits(void *search, uint64_t query, const bitmill_hit *hits, size_t count) {
    return take_hits(search, query, (struct hit_list){.count = count, .hits = hits});
}

static bool on_float_hits(void *search, uint64_t query, const bitmill_float_hit *hits,
                          size_t count) {
    return take_hits(search, query, (struct hit_list){.count = count, .float_hits = hits});
}

static void take_counts(struct search *search) {
    const bitmill_search_args *args = &search->args;
    for (size_t query = 0; query < search->queries->next_row; query++) {
        if (args->all_pairs && !bitmill_index_has_row(args->index, query))
            continue;
        verify_query(&search->verifier, query, (struct hit_list){.count = args->counts[query]});
        list_count(&search->listing, query, args->counts[query]);
    }
}

static void record_status(struct search *search, bitmill_status status) {
    if (status == BITMILL_INVALID_ARGUMENT)
        report_bad_value(&search->given, search->args.metric);
    runner_record(&search->runner, status);
}

static void find_scores(struct search *search) {
    struct runner *runner = &search->runner;
    bitmill_scores_args args = scores_args_of(&search->args);
    args.index = search->database.index;
    args.on_scores = on_scores;
    args.user = search;
    record_status(search, bitmill_scores(runner->context, &args, &runner->call, &runner->error));
}

static void find_hits(struct search *search) {
    struct runner *runner = &search->runner;
    bitmill_search_args *args = &search->args;
    args->index = search->database.index;
    args->user = search;
    if (search->listing.counts_only)
        args->counts = memory_for(search->queries->next_row, sizeof *args->counts);
    else if (compares_vectors(args->metric))
        args->on_float_hits = on_float_hits;
    else
        args->on_hits = on_hits;
    /* The library limits unique pairs to k per query only if it is given arrays to fill. */
    if (args->unique_pairs && has_hit_arrays(&search->listing)) {
        size_t hit_count = size_product(search->queries->next_row, args->k);
        args->hit_rows = memory_for(hit_count, sizeof *args->hit_rows);
        args->hit_scores = memory_for(hit_count, sizeof(double));
    }
    record_status(search, bitmill_search(runner->context, args, &runner->call, &runner->error));
    if (args->counts)
        take_counts(search);
    free(args->counts);
    free(args->hit_rows);
    free(args->hit_scores);
}

static int run(const struct options *options) {
    struct search search = {0};
    check_options(options);
    read_files(options, &search);
    search.listing = listing_open(options);

    runner_open(&search.runner, options);
    put_on_device(&search.runner, &search.database, device_memory(options, &search));
    choose_queries(options, &search);
    struct selection selection =
        select_rows(options, &search.runner, &search.database, search.queries, &search.args);

    listing_start(&search.listing, &search.args, &search.database, search.queries);
    verifier_begin(&search.verifier, &search.runner, &search.database, &selection, &search.args);
    (is_set(options, OPTION_MATRIX) ? find_scores : find_hits)(&search);
    listing_commit(&search.listing);
    verifier_end(&search.verifier);
    double pairs = (double)search.database.rows * (double)search.queries->rows;
    runner_summarise(&search.runner, pairs, "pair/s");

    selection_free(&selection);
    collection_free(&search.database);
    collection_free(&search.given);
    runner_close(&search.runner);
    return EXIT_DONE;
}

const struct command search_command = {
    "search",
    "find the nearest vectors or rows of bits",
    "  bitmill search DATABASE [QUERIES | --query HEX | --query-id ID] [--metric M]\n"
    "                 [-k N] [--radius R | --threshold T] [--only FILE] [--except FILE]\n"
    "                 [--count] [--unique-pairs | --earlier] [--indices I.npy] [--scores S.npy]\n"
    "  bitmill search DATABASE [QUERIES] --matrix FILE [--metric M]\n\n"
    "Prints one line per hit, best first: the query, the row and the score.\n"
    "Without queries, each row is searched among the others.\n"
    "Vectors are compared by cosine, or by l2 if you give --radius. Bits are compared by Tanimoto\n"
    "with --threshold, and by Hamming with --radius. With neither, FPS and FPB use Tanimoto, and\n"
    "other bits use Hamming. An index file of vectors always uses the metric that it stores.\n"
    "If the rows have no ids, use row numbers as ids. A file of ids has one per line.\n"
    "\n"
    "The files are arrays, fingerprints or text tables, and DATABASE may be an index file.\n"
    "Arrays: .npy, .npz, .safetensors, .fvecs, .bvecs, .ivecs, .fbin, .u8bin, .i8bin, .ibin,\n"
    "Matrix Market, and raw .bin with --bits. Fingerprints: FPS and FPB. All may be gzipped.\n"
    "A table has columns of numbers, or a column of hashes or bit strings. It may also have ids.\n"
    "\n"
    "Encodings of bits in an array:\n"
    "  bits         one bit per element, as 0 and 1, or as -1 and +1\n"
    "  packed       several bits in each integer\n"
    "  packed-128   packed bytes minus 128, stored as int8\n"
    "  sign         a bit is set where the value is positive\n",
    {OPTION_K,          OPTION_METRIC,         OPTION_ALPHA,
     OPTION_BETA,       OPTION_RADIUS,         OPTION_THRESHOLD,
     OPTION_EXCLUSIVE,  OPTION_QUERY,          OPTION_QUERY_ID,
     OPTION_IDS,        OPTION_RAW_IDS,        OPTION_ONLY,
     OPTION_EXCEPT,     OPTION_ONLY_PAIRS,     OPTION_EXCEPT_PAIRS,
     OPTION_COUNT,      OPTION_UNIQUE_PAIRS,   OPTION_EARLIER,
     OPTION_INDICES,    OPTION_SCORES,         OPTION_CODE_BITS,
     OPTION_CANDIDATES, OPTION_QUERY_ENCODING, OPTION_DEVICE_MEMORY,
     OPTION_DEVICES,    OPTION_MATRIX,         ROW_FILE_OPTIONS},
    run};
