/* The list of all options. Each command accepts a subset. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "basics.h"

/* X(identifier, long name, short name or 0, argument or NULL, help). A command can replace the
 * last two in its own --help. */
/* clang-format off */
#define ALL_OPTIONS(X) \
    X(DEVICE, "device", 0, "SPEC", "the device to use: a number such as 0:1, cpu, gpu, or part of its name") \
    X(DEVICES, "devices", 0, "LIST", "divide the rows among these devices: all, or a list such as 0:0,0:1") \
    X(VARIANT, "variant", 0, "NAME", "run this kernel variant, or say why it cannot run") \
    X(PORTABLE, "portable", 0, NULL, "compile no vendor code, such as PTX") \
    X(VERIFY, "verify", 0, NULL, "compare the result with a reference on the host") \
    X(DUMP_KERNELS, "dump-kernels", 0, "DIR", "save the source, options, log and PTX of each build") \
    X(QUIET, "quiet", 'q', NULL, "print only results and errors") \
    X(VERBOSE, "verbose", 'v', NULL, "also print details, such as each kernel build") \
    X(HELP, "help", 'h', NULL, "show this help") \
    X(VERSION, "version", 0, NULL, "show the version") \
    X(OUTPUT, "output", 'o', "FILE", "write to this file instead of standard output") \
    X(DECIMAL, "decimal", 0, "point|comma", "the decimal mark in text tables where it is ambiguous") \
    X(HEADER, "header", 0, "yes|no", "whether a text table's first line is a header") \
    X(ARRAY, "array", 0, "NAME", "the array to read from .npz or .safetensors; give one, or one per file") \
    X(COLUMN, "column", 0, "C", "the table column with hashes or lists: a name, or a number from 1") \
    X(COLUMNS, "columns", 0, "FIRST-LAST", "the table columns with values: names, or numbers from 1") \
    X(ID_COLUMN, "id-column", 0, "C|none", "the table column with ids: a name, or a number from 1") \
    X(DIGITS, "digits", 0, "hex|decimal|binary", "read hashes as numbers in this base, highest digit first") \
    X(JSON, "json", 0, NULL, "print one JSON document") \
    X(PER, "per", 0, "element|row|position", "count each element, row or bit position separately") \
    X(OP, "op", 0, "and|or|xor|andnot", "combine two operands with this operation before counting") \
    X(OFFSET, "offset", 0, "O", "the field's lowest bit") \
    X(WIDTH, "width", 0, "W", "the number of bits in the field") \
    X(FIELD, "field", 0, "F", "the value to insert") \
    X(FIELDS, "fields", 0, "N", "the number of fields to unpack (default: as many as fit)") \
    X(WORD, "word", 0, "8|16|32|64", "the number of bits in each packed integer") \
    X(RAW, "raw", 0, NULL, "read the file as raw bytes, whatever its format") \
    X(SIGNED, "signed", 0, NULL, "treat fields as signed (two's complement)") \
    X(IN_BITS, "in-bits", 0, "I", "the number of bits in an input digit, 1 to 32") \
    X(OUT_BITS, "out-bits", 0, "O", "the number of bits in an output digit, 1 to 32") \
    X(SYNAPSE, "synapse", 0, "S", "the multiplier for the digits of typed words") \
    X(ACCUM, "accum", 0, "A", "the digits to add to the result (default 0)") \
    X(TRANSA, "transa", 0, NULL, "transpose A") \
    X(TRANSB, "transb", 0, NULL, "transpose B") \
    X(ALPHA, "alpha", 0, "X", "Tversky's weight for bits that only the query has") \
    X(BETA, "beta", 0, "X", "Tversky's weight for bits that only the row has") \
    X(ADD, "add", 0, "C", "add this matrix, scaled by --beta (default 1)") \
    X(MATH, "math", 0, "fma|split", "multiply in fp32, or allow faster but less precise TF32 tensor cores") \
    X(PACKED, "packed", 0, NULL, "the files hold eight elements in each byte") \
    X(BITS, "bits", 0, "N", "the number of bits in a packed row, without padding") \
    X(BIT_ORDER, "bit-order", 0, "little|big", "whether packed bytes or hex start at the low bit or the high bit") \
    X(IGNORE_TYPE, "ignore-type", 0, NULL, "compare fingerprints even if their #type differs") \
    X(A_TYPE, "a-type", 0, "T", "A's integer type: u1 to u8, s2 to s8, or pm1") \
    X(B_TYPE, "b-type", 0, "T", "B's integer type, with the same choices") \
    X(UNPACKED_A, "unpacked-a", 0, NULL, "include the packing of A in the product's time") \
    X(K, "k-nearest", 'k', "N", "the most hits per query (default 10, or all with a cutoff)") \
    X(METRIC, "metric", 0, "hamming|tanimoto|dice|tversky|cosine|dot|l2", "how rows are scored") \
    X(RADIUS, "radius", 0, "R", "the greatest distance that a hit may have (squared, for l2)") \
    X(THRESHOLD, "threshold", 0, "T", "the least similarity that a hit may have, such as 0.7") \
    X(EXCLUSIVE, "exclusive", 0, NULL, "reject a score that equals the threshold or radius") \
    X(CODE_BITS, "code-bits", 0, "8|1", "scan 8-bit codes (exact), or 1-bit codes, which can miss hits") \
    X(CANDIDATES, "candidates", 0, "N", "with --code-bits 1, the rows to score per query (default 10 k, at least 100)") \
    X(DEVICE_MEMORY, "device-memory", 0, "BYTES", "keep at most this much on the device, and stream the other rows") \
    X(IDS, "ids", 0, "FILE", "read an id for each row from this file, one per line") \
    X(RAW_IDS, "raw-ids", 0, NULL, "in .csv and .tsv, do not put an apostrophe before an id like =1+1") \
    X(QUERY_ID, "query-id", 0, "ID", "use the rows with this id as queries; may be repeated") \
    X(ONLY, "only", 0, "FILE", "allow only the rows whose ids this file lists") \
    X(EXCEPT, "except", 0, "FILE", "exclude the rows whose ids this file lists") \
    X(ONLY_PAIRS, "only-pairs", 0, "TABLE", "allow only the pairs in this table's query and target columns") \
    X(EXCEPT_PAIRS, "except-pairs", 0, "TABLE", "exclude the pairs in this table's query and target columns") \
    X(SKIP_CHECKSUM, "skip-checksum", 0, NULL, "do not check the whole index file first") \
    X(IGNORE_MISSING, "ignore-missing", 0, NULL, "skip ids that are not in the index") \
    X(COUNT, "count", 0, NULL, "print only the number of hits for each query") \
    X(ALL_PAIRS, "all-pairs", 0, NULL, "use the rows as the queries") \
    X(UNIQUE_PAIRS, "unique-pairs", 0, NULL, "without queries, list each pair once, with the lower row first") \
    X(EARLIER, "earlier", 0, NULL, "without queries, search only the rows before each query") \
    X(QUERY, "query", 0, "HEX", "a query of bits, in FPS hex or in the base of --digits; may be repeated") \
    X(INDICES, "indices", 0, "I.npy", "write the hits' row numbers, as a queries x k array") \
    X(SCORES, "scores", 0, "S.npy", "write the hits' scores, as a queries x k array") \
    X(MATRIX, "matrix", 0, "FILE", "write all scores instead of hits, as a queries x rows array") \
    X(ENCODING, "encoding", 0, "E", "how the database's array holds its bits") \
    X(QUERY_ENCODING, "query-encoding", 0, "E", "how the queries' array holds its bits, if that differs") \
    X(METHOD, "method", 0, "butina|leader|components|kmeans", "how clusters are formed (default butina)") \
    X(REORDER, "reorder", 0, NULL, "for butina, recount the unassigned neighbours after each cluster") \
    X(ITERATIONS, "iterations", 0, "N", "for kmeans, the maximum number of iterations (default 25)") \
    X(INIT, "init", 0, "START", "for kmeans: random (the default), k-means++, or a file of centres") \
    X(CENTRES, "centres", 0, "FILE", "for kmeans, also write the centres, as a k x dimensions array") \
    X(PICKS, "picks", 'n', "N", "the number of rows to pick, including those of --first") \
    X(FIRST, "first", 0, "ID", "start from the rows with this id; may be repeated") \
    X(DATA, "data", 0, "KIND", "the kind of rows to generate, or an array file of rows") \
    X(QUERIES, "queries", 0, "FILE", "an array file of queries, to go with --data FILE") \
    X(ELEMENT, "element", 0, "TYPE", "the type of generated vectors: float32 (default), float16, int8 or uint8") \
    X(TIME, "time", 0, "STEP", "the step to time: search (default), create, load or add") \
    X(ADDS, "adds", 0, "N", "add the last rows to the index in this many batches") \
    X(ADD_SIZE, "add-size", 0, "ROWS", "the number of rows in each batch of --adds (default 100)") \
    X(REMOVED, "removed", 0, "SHARE", "remove this fraction of the rows from the index") \
    X(FILTER, "filter", 0, "SHARE", "search only this fraction of the rows") \
    X(OFFSETS, "offsets", 0, "LIST", "offsets to sweep, in floats (default 0,1,2,4,8,16,32)") \
    X(STRIDES, "strides", 0, "LIST", "strides to sweep, in floats (default 1,2,4,8,16,32)") \
    X(SIZE, "size", 0, "BYTES", "the size of each buffer, such as 1GiB (default: well beyond the cache)") \
    X(PLOT, "plot", 0, "FILE.svg", "also draw the results") \
    X(PTX, "ptx", 0, NULL, "check only the PTX variants, and the instructions that they compile to") \
    X(REQUIRE, "require", 0, "VARIANT", "fail if this variant cannot run; may be repeated") \
    X(SEED, "seed", 0, "N", "seed the random numbers; the same seed repeats a run") \
    X(FROM_HOST, "from-host", 0, NULL, "time from host memory to host memory") \
    X(QUICK, "quick", 0, NULL, "run fewer and smaller cases") \
    X(ALL_VARIANTS, "all-variants", 0, NULL, "time every variant, not only the default") \
    X(SHAPE, "shape", 0, "SHAPE", "the problem's size; may be repeated") \
    X(BATCH, "batch", 0, "N", "multiply this many pairs of matrices in one call") \
    X(GLOBAL, "global", 0, "N", "the number of work-items, or NxM or NxMxK") \
    X(LOCAL, "local", 0, "N", "the work-group size (default: as the kernel requires, or up to 256)") \
    X(BUILD_OPTIONS, "build-options", 0, "TEXT", "compiler options, such as -DWIDTH=4; may be repeated") \
    X(ONCE, "once", 0, NULL, "run each build only once, as for a kernel that prints") \
    X(BASELINE, "baseline", 0, "FILE.json", "fail if a result is slower than in this earlier --json run") \
    X(TOLERANCE, "tolerance", 0, "P%", "the slowdown that --baseline allows (default 5%)")
/* clang-format on */

#define AS_IDENTIFIER(identifier, ...) OPTION_##identifier,
enum option_id {
    NO_OPTION,
    ALL_OPTIONS(AS_IDENTIFIER) OPTION_END
};

struct options {
    const char *values[OPTION_END]; /* the last given: NULL if absent, and "" for a flag */
    bool by_letter[OPTION_END];     /* whether the last was typed as its short name */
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

/* The option as the user typed it, such as "-k" or "--k-nearest". */
struct spelling {
    char text[32];
};
struct spelling spelling_of(const struct options *options, enum option_id id);

/* The list ends in NO_OPTION. */
bool is_among(enum option_id id, const enum option_id *list);

static inline bool is_set(const struct options *options, enum option_id id) {
    return options->values[id] != NULL;
}

/* Iterates over the values of a repeated option, from `*position` = 0. Returns NULL at the end. */
const char *next_value(const struct options *options, enum option_id id, size_t *position);

#endif
