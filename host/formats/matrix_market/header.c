/* Parses the banner and the size line of a Matrix Market file. */
#include "header.h"

#include "basics.h"

static bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

static void split(struct mtx *matrix, char *at, char comment_mark) {
    matrix->word_count = 0;
    while (*at && *at != comment_mark) {
        if (is_blank(*at)) {
            *at++ = '\0';
            continue;
        }
        if (matrix->word_count < MOST_WORDS)
            matrix->words[matrix->word_count] = at;
        matrix->word_count++;
        while (*at && *at != comment_mark && !is_blank(*at))
            at++;
    }
    *at = '\0';
}

static bool next_line(struct mtx *matrix, char comment_mark) {
    for (char *line = NULL; (line = lines_next(&matrix->lines));) {
        split(matrix, line, comment_mark);
        if (matrix->word_count > 0)
            return true;
    }
    return false;
}

bool mtx_next_line(struct mtx *matrix) {
    return next_line(matrix, '%');
}

bool mtx_parse_count(const char *text, size_t *count) {
    const char *digit = text;
    for (*count = 0; *digit >= '0' && *digit <= '9'; digit++)
        *count = size_sum(size_product(*count, 10), (size_t)(*digit - '0'));
    return digit > text && !*digit;
}

/* The position of one of the banner's words among `choices`, which end in NULL. */
static int banner_word(struct mtx *matrix, size_t position, const char *const *choices,
                       const char *rule) {
    for (int choice = 0; choices[choice]; choice++)
        if (!strcasecmp(matrix->words[position], choices[choice]))
            return choice;
    FAIL(matrix, "the Matrix Market banner says '%s'; bitmill reads %s",
         quote(matrix->words[position]).text, rule);
    return 0;
}

static bool read_banner(struct mtx *matrix) {
    static const char *const objects[] = {"matrix", NULL};
    static const char *const forms[] = {"array", "coordinate", NULL};
    static const char *const fields[] = {"real",    "double", "integer", "unsigned-integer",
                                         "pattern", NULL};
    static const char *const symmetries[] = {"general", "symmetric", "hermitian", "skew-symmetric",
                                             NULL};
    struct input *input = matrix->lines.input;
    if (!next_line(matrix, '\0'))
        return input_fail(input, "is empty");
    if (strcasecmp(matrix->words[0] + strspn(matrix->words[0], "%"), "MatrixMarket") != 0)
        return FAIL(matrix, "'%s' stands where the banner must start, with %%%%MatrixMarket",
                    quote(matrix->words[0]).text);
    if (matrix->word_count != MOST_WORDS)
        return FAIL(matrix,
                    "the banner has %zu words; it needs five, such as "
                    "'%%%%MatrixMarket matrix coordinate real general'",
                    matrix->word_count);
    banner_word(matrix, 1, objects, "only 'matrix'");
    matrix->is_sparse = banner_word(matrix, 2, forms, "array and coordinate");
    matrix->field = banner_word(matrix, 3, fields, "real, integer and pattern");
    matrix->symmetry = banner_word(matrix, 4, symmetries, "general, symmetric and skew-symmetric");
    if (matrix->field == PATTERN && !matrix->is_sparse)
        FAIL(matrix, "a pattern has no values, so it cannot be an %s", "array");
    if (matrix->field >= UNSIGNED_INTEGER && matrix->symmetry == SKEW_SYMMETRIC)
        FAIL(matrix, "'%s' has no signs, so it cannot be skew-symmetric", fields[matrix->field]);
    return input_ok(input);
}

static bool read_sizes(struct mtx *matrix) {
    struct input *input = matrix->lines.input;
    if (!mtx_next_line(matrix))
        return input_fail(input, "ends before the line with the matrix's size");
    char **words = matrix->words;
    if (matrix->word_count != (matrix->is_sparse ? 3 : 2) ||
        !mtx_parse_count(words[0], &matrix->rows) || !mtx_parse_count(words[1], &matrix->columns) ||
        (matrix->is_sparse && !mtx_parse_count(words[2], &matrix->entries)))
        return FAIL(matrix, "the matrix's size is due: %s, with blanks between",
                    matrix->is_sparse ? "rows, columns and entries" : "rows and columns");
    if (matrix->symmetry != GENERAL && matrix->rows != matrix->columns)
        return FAIL(matrix, "a matrix with a symmetry must be square, but this is %zu x %zu",
                    matrix->rows, matrix->columns);
    return true;
}

bool mtx_read_header(struct mtx *matrix) {
    return read_banner(matrix) && read_sizes(matrix);
}
