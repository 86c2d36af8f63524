/* The header of a Matrix Market file, and the state of its reader.
 *
 *     %%MatrixMarket matrix coordinate real symmetric     the banner
 *     3 3 2                                               rows, columns and, if sparse, entries
 *     1 1 0.5                                             row, column and value, counted from 1
 *     3 1 -2                                              ... and so also row 1, column 3
 *
 * A dense matrix has only values, column after column. */
#ifndef MATRIX_MARKET_HEADER_H
#define MATRIX_MARKET_HEADER_H

#include "array.h"
#include "lines.h"

#include <string.h>

#define MOST_WORDS 5

#define FAIL(matrix, format, ...)                                                                  \
    input_fail((matrix)->lines.input, "line %zu: " format, (matrix)->lines.number, __VA_ARGS__)

/* In the order of the banner's words in read_banner. */
enum field {
    REAL,
    DOUBLE,
    INTEGER,
    UNSIGNED_INTEGER,
    PATTERN
};
enum symmetry {
    GENERAL,
    SYMMETRIC,
    HERMITIAN,
    SKEW_SYMMETRIC
};

struct mtx {
    struct lines lines;
    char *words[MOST_WORDS]; /* of the current line */
    size_t word_count;       /* may be more than are kept */
    bool is_sparse;
    enum field field;
    enum symmetry symmetry;
    size_t rows, columns, entries;
    struct array *array;
    uint8_t *listed; /* of a sparse matrix: a bit for each place that has had an entry */
    size_t repeats;
};

static inline struct excerpt quote(const char *text) {
    return excerpt_of(text, strlen(text));
}

/* Reads the banner and the size. */
bool mtx_read_header(struct mtx *matrix);

/* Goes to the next line that has words outside its comment. */
bool mtx_next_line(struct mtx *matrix);

/* Parses a count that consists of decimal digits only. */
bool mtx_parse_count(const char *text, size_t *count);

#endif
