/* One list of options, from which each command picks its own. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "basics.h"

/* X(identifier, long name, short name or 0, argument or NULL, help) */
/* clang-format off */
#define ALL_OPTIONS(X) \
    X(DEVICE, "device", 0, "SPEC", "0:1 as `devices` numbers them, cpu, gpu, or part of a name") \
    X(DEVICES, "devices", 0, "LIST", "divide the rows among these: all, or such as 0:0,0:1") \
    X(VARIANT, "variant", 0, "NAME", "run this variant, or say why not") \
    X(PORTABLE, "portable", 0, NULL, "compile no vendor code") \
    X(VERIFY, "verify", 0, NULL, "compare the result with the host reference") \
    X(DUMP_KERNELS, "dump-kernels", 0, "DIR", "write the source, options, log and PTX of each build") \
    X(QUIET, "quiet", 'q', NULL, "print only results and errors") \
    X(VERBOSE, "verbose", 'v', NULL, "also say what is built") \
    X(HELP, "help", 'h', NULL, "show this help") \
    X(VERSION, "version", 0, NULL, "show the version") \
    X(OUTPUT, "output", 'o', "FILE", "write here, not to standard output") \
    X(DECIMAL, "decimal", 0, "point|comma", "the decimal mark of text tables that leave it open") \
    X(HEADER, "header", 0, "yes|no", "whether text tables have a header, where it could be a row") \
    X(ARRAY, "array", 0, "NAME", "the array of an .npz or .safetensors file; one for all, or one each") \
    X(COLUMN, "column", 0, "C", "a text table's column of hashes or lists: a name, or a number from 1") \
    X(COLUMNS, "columns", 0, "FIRST-LAST", "a text table's columns of values: names, or numbers from 1") \
    X(ID_COLUMN, "id-column", 0, "C|none", "the column of ids in a text table, or in the file of --ids") \
    X(DIGITS, "digits", 0, "hex|decimal|binary", "hashes in text are such numbers, high digit first") \
    X(JSON, "json", 0, NULL, "print one JSON document") \
    X(PER, "per", 0, "element|row|position", "count each element, row or bit position, not the total") \
    X(OP, "op", 0, "and|or|xor|andnot", "count the bits of this operation on two operands") \
    X(OFFSET, "offset", 0, "O", "the field's lowest bit") \
    X(WIDTH, "width", 0, "W", "the field's bits") \
    X(FIELD, "field", 0, "F", "the value to put in") \
    X(FIELDS, "fields", 0, "N", "how many fields the stream has (default: as many as fit)") \
    X(WORD, "word", 0, "8|16|32|64", "the bits in a word; typed values and bit fields take 32 or 64") \
    X(RAW, "raw", 0, NULL, "take the file's own bytes, whatever its format") \
    X(SIGNED, "signed", 0, NULL, "fields are signed: their top bit is extended") \
    X(IN_BITS, "in-bits", 0, "I", "the bits in an input digit, 1 to 32") \
    X(OUT_BITS, "out-bits", 0, "O", "the bits in an output digit, 1 to 32") \
    X(SYNAPSE, "synapse", 0, "S", "what typed words' digits are multiplied by") \
    X(ACCUM, "accum", 0, "A", "the digits that are added to (default 0)") \
    X(TRANSA, "transa", 0, NULL, "transpose A") \
    X(TRANSB, "transb", 0, NULL, "transpose B") \
    X(ALPHA, "alpha", 0, "X", "scale the product; for Tversky, weigh bits that only the query has") \
    X(BETA, "beta", 0, "X", "scale the added matrix; for Tversky, weigh bits that only the row has") \
    X(ADD, "add", 0, "C", "add this matrix, times --beta or else 1") \
    X(MATH, "math", 0, "fma|split", "multiply in fp32, or allow three faster TF32 products") \
    X(PACKED, "packed", 0, NULL, "the files hold eight elements in each byte") \
    X(BITS, "bits", 0, "N", "the bits in a packed row, without its padding") \
    X(BIT_ORDER, "bit-order", 0, "little|big", "whether packed bytes or hex start at their low or high bit") \
    X(IGNORE_TYPE, "ignore-type", 0, NULL, "compare fingerprints even if their #type differs") \
    X(A_TYPE, "a-type", 0, "T", "A's integer type: u1 to u8, s2 to s8, or pm1") \
    X(B_TYPE, "b-type", 0, "T", "B's integer type") \
    X(UNPACKED_A, "unpacked-a", 0, NULL, "time the packing of A with the product") \
    X(K, "k-nearest", 'k', "N", "the most hits for a query (default 10, or all in a cutoff); for kmeans, the clusters") \
    X(METRIC, "metric", 0, "hamming|tanimoto|dice|tversky|cosine|dot|l2", "how rows are scored") \
    X(RADIUS, "radius", 0, "R", "the greatest Hamming or l2 distance that is a hit") \
    X(THRESHOLD, "threshold", 0, "T", "the least similarity that is a hit, such as 0.7") \
    X(EXCLUSIVE, "exclusive", 0, NULL, "a score that equals the cutoff is no hit") \
    X(CODE_BITS, "code-bits", 0, "8|1", "scan vectors as bytes, exactly, or as bits, which can miss hits") \
    X(CANDIDATES, "candidates", 0, "N", "with --code-bits 1, the rows to score (default 10 k, at least 100)") \
    X(DEVICE_MEMORY, "device-memory", 0, "BYTES", "the most that the rows may take there; the rest streams") \
    X(IDS, "ids", 0, "FILE", "an id for each row, one to a line") \
    X(RAW_IDS, "raw-ids", 0, NULL, "in .csv and .tsv, put no apostrophe before an id like =1+1") \
    X(QUERY_ID, "query-id", 0, "NAME", "the database's row of this name is a query; may be repeated") \
    X(ONLY, "only", 0, "NAMES", "only the rows that this file names can be hits") \
    X(EXCEPT, "except", 0, "NAMES", "the rows that this file names are no hits") \
    X(ONLY_PAIRS, "only-pairs", 0, "TABLE", "only this table's pairs of query and target can be hits") \
    X(EXCEPT_PAIRS, "except-pairs", 0, "TABLE", "this table's pairs of query and target are no hits") \
    X(SKIP_CHECKSUM, "skip-checksum", 0, NULL, "do not read the whole index to check it first") \
    X(IGNORE_MISSING, "ignore-missing", 0, NULL, "skip the names that no row has") \
    X(COUNT, "count", 0, NULL, "only how many hits each query has") \
    X(ALL_PAIRS, "all-pairs", 0, NULL, "search the rows against each other, in place of queries") \
    X(UNIQUE_PAIRS, "unique-pairs", 0, NULL, "among all pairs, each once, with query < target") \
    X(EARLIER, "earlier", 0, NULL, "among all pairs, only the rows before the query can be hits") \
    X(QUERY, "query", 0, "HEX", "one query, as FPS writes it or in --digits; may be repeated") \
    X(INDICES, "indices", 0, "I.npy", "write the hits' rows, as a queries x k array") \
    X(SCORES, "scores", 0, "S.npy", "write the hits' scores, as a queries x k array") \
    X(MATRIX, "matrix", 0, "FILE", "in place of hits, write all scores, as a queries x rows array") \
    X(ENCODING, "encoding", 0, "E", "how the database's array holds its bits") \
    X(QUERY_ENCODING, "query-encoding", 0, "E", "the same for the queries, where they differ") \
    X(METHOD, "method", 0, "butina|leader|components|kmeans", "how clusters are formed (default butina)") \
    X(REORDER, "reorder", 0, NULL, "for butina, count only the neighbours that are still free") \
    X(ITERATIONS, "iterations", 0, "N", "for kmeans, the most times that the centres move (default 25)") \
    X(INIT, "init", 0, "START", "for kmeans: random (the default), k-means++, or a file of centres") \
    X(CENTRES, "centres", 0, "FILE", "for kmeans, also write the centres, as a k x dimensions array") \
    X(PICKS, "picks", 'n', "N", "how many rows to pick, the first ones included") \
    X(FIRST, "first", 0, "NAME", "start from the row of this name; may be repeated") \
    X(DATA, "data", 0, "KIND", "the rows: random, clustered, sorted and others, or an array's file") \
    X(QUERIES, "queries", 0, "FILE", "the queries for the rows of a file") \
    X(ELEMENT, "element", 0, "TYPE", "of generated vectors: float32, float16, int8 or uint8") \
    X(TIME, "time", 0, "STEP", "what is timed: search, create, load or add") \
    X(ADDS, "adds", 0, "N", "bring the last rows to the index in this many adds") \
    X(ADD_SIZE, "add-size", 0, "ROWS", "the rows in each add (default 100)") \
    X(REMOVED, "removed", 0, "SHARE", "remove this share of the rows from the index") \
    X(FILTER, "filter", 0, "SHARE", "search only this share of the rows") \
    X(OFFSETS, "offsets", 0, "LIST", "offsets to sweep, in floats (default 0,1,2,4,8,16,32)") \
    X(STRIDES, "strides", 0, "LIST", "strides to sweep, in floats (default 1,2,4,8,16,32)") \
    X(SIZE, "size", 0, "BYTES", "of each buffer, such as 1GiB (default: well beyond the cache)") \
    X(PLOT, "plot", 0, "FILE.svg", "also draw the results") \
    X(PTX, "ptx", 0, NULL, "only the PTX variants, and the instructions that they compile to") \
    X(REQUIRE, "require", 0, "VARIANT", "fail if this variant cannot run; may be repeated") \
    X(SEED, "seed", 0, "N", "for the random numbers; the same seed repeats a run") \
    X(FROM_HOST, "from-host", 0, NULL, "time from host memory to host memory") \
    X(QUICK, "quick", 0, NULL, "fewer and smaller cases") \
    X(ALL_VARIANTS, "all-variants", 0, NULL, "every variant, not only the default") \
    X(SHAPE, "shape", 0, "SHAPE", "the problem's size; may be repeated") \
    X(BATCH, "batch", 0, "N", "multiply this many pairs of matrices in one call") \
    X(GLOBAL, "global", 0, "N", "the number of work-items, or NxM or NxMxK") \
    X(LOCAL, "local", 0, "N", "the work-items in a group (default: up to 256, or as the kernel requires)") \
    X(BUILD_OPTIONS, "build-options", 0, "TEXT", "for the compiler, such as -DWIDTH=4; may be repeated") \
    X(ONCE, "once", 0, NULL, "run each build only once, as for a kernel that prints") \
    X(BASELINE, "baseline", 0, "FILE.json", "fail on what is slower than in this earlier --json run") \
    X(TOLERANCE, "tolerance", 0, "P%", "the slowdown that bench lets pass (5%), or how far run's floats may differ (0)")
/* clang-format on */

#define AS_IDENTIFIER(identifier, ...) OPTION_##identifier,
enum option_id {
    NO_OPTION,
    ALL_OPTIONS(AS_IDENTIFIER) OPTION_END
};

struct options {
    const char *values[OPTION_END]; /* the last given: NULL if absent, and "" for a flag */
    struct given_option {
        enum option_id id;
        const char *value;
    } * given;
    size_t given_count;
    const char **operands;
    size_t operand_count;
};

struct option_row {
    const char *name;
    char letter;
    const char *argument, *help;
};

extern const struct option_row option_table[OPTION_END];

const char *option_name(enum option_id id);

/* The list ends in NO_OPTION. */
bool is_among(enum option_id id, const enum option_id *list);

static inline bool is_set(const struct options *options, enum option_id id) {
    return options->values[id] != NULL;
}

/* The values of a repeated option in turn, from `*position` = 0; then NULL. */
const char *next_value(const struct options *options, enum option_id id, size_t *position);

#endif
