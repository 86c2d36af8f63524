/* Reads the entries of a Matrix Market file into a dense matrix. */
#include "matrix_market.h"

#include "header.h"
#include "layout.h"
#include "number.h"

#include <stdlib.h>

union value {
    double real;
    int64_t integer;
    uint64_t natural;
};

static bool allocate(struct mtx *matrix) {
    struct array *array = matrix->array;
    array->type = matrix->field == PATTERN            ? (struct element_type){'b', 1}
                  : matrix->field == INTEGER          ? SIGNED_TYPE(8)
                  : matrix->field == UNSIGNED_INTEGER ? UNSIGNED_TYPE(8)
                                                      : FLOAT_TYPE(8);
    array->shape = (struct shape){.rank = 2, .extents = {matrix->rows, matrix->columns}};
    array->count = shape_count(&array->shape);
    size_t most = MATRIX_MARKET_MOST_BYTES / array->type.bytes;
    bool is_within_limit = larger(array->count, larger(matrix->rows, matrix->columns)) <= most;
    if (is_within_limit) {
        array->data = calloc(array->count + 1, array->type.bytes);
        matrix->listed = calloc(array->count / 8 + 1, 1);
    }
    if (array->data && matrix->listed)
        return true;
    char why[64] = "it does not fit in memory";
    if (!is_within_limit)
        snprintf(why, sizeof why, "the limit is %zu elements", most);
    if (matrix->is_sparse)
        return input_fail(matrix->lines.input,
                          "is a sparse matrix of %zu x %zu, too large to be made dense: %s; work "
                          "on it with scipy.sparse, or save blocks of its rows with numpy.save",
                          matrix->rows, matrix->columns, why);
    return input_fail(matrix->lines.input,
                      "is a matrix of %zu x %zu, too large to be read from text: %s; save it with "
                      "numpy.save",
                      matrix->rows, matrix->columns, why);
}

/* Fortran writes the exponent of a double as 1.5D+01. */
static bool parse_fortran_real(char *text, double *value) {
    char *exponent = strpbrk(text, "dD");
    if (!exponent)
        return false;
    char letter = *exponent;
    *exponent = 'e';
    bool is_number = parse_real(text, value);
    *exponent = letter;
    return is_number;
}

static bool parse_value(struct mtx *matrix, char *text, union value *value) {
    if (matrix->field <= DOUBLE)
        return parse_real(text, &value->real) || parse_fortran_real(text, &value->real) ||
               FAIL(matrix,
                    "'%s' is not a number that float64 holds, with a point as its decimal mark",
                    quote(text).text);
    bool negative = false;
    bool is_integer = parse_integer(text, &value->natural, &negative);
    bool fits = matrix->field == INTEGER ? negative == (value->integer < 0) : !negative;
    return (is_integer && fits) || FAIL(matrix, "'%s' is no %s, as the banner promises",
                                        quote(text).text, type_phrase(matrix->array->type).text);
}

/* Adds the value at a place, or subtracts it. False if an integer overflows. */
static bool accumulate(struct mtx *matrix, size_t place, union value value, bool subtracts) {
    if (matrix->field == PATTERN) {
        ((uint8_t *)matrix->array->data)[place] = 1;
        return true;
    }
    union value *sum = (union value *)matrix->array->data + place;
    if (matrix->field == UNSIGNED_INTEGER)
        return !__builtin_add_overflow(sum->natural, value.natural, &sum->natural);
    if (matrix->field == INTEGER && subtracts)
        return !__builtin_sub_overflow(sum->integer, value.integer, &sum->integer);
    if (matrix->field == INTEGER)
        return !__builtin_add_overflow(sum->integer, value.integer, &sum->integer);
    sum->real += subtracts ? -value.real : value.real;
    return true;
}

/* Stores the line's value at a position, counted from 0, and at its mirror image if symmetric. */
static bool store(struct mtx *matrix, size_t row, size_t column) {
    union value value = {0};
    if (matrix->field != PATTERN &&
        !parse_value(matrix, matrix->words[matrix->word_count - 1], &value))
        return false;
    bool is_skew = matrix->symmetry == SKEW_SYMMETRIC;
    bool is_zero = matrix->field <= DOUBLE ? value.real == 0 : value.integer == 0;
    if (is_skew && row == column && !is_zero)
        return FAIL(matrix, "the diagonal of a skew-symmetric matrix is 0, but not in row %zu",
                    row + 1);
    bool fits = accumulate(matrix, row * matrix->columns + column, value, false);
    if (matrix->symmetry != GENERAL && row != column)
        fits &= accumulate(matrix, column * matrix->columns + row, value, is_skew);
    return fits || FAIL(matrix, "the value goes beyond %s", type_phrase(matrix->array->type).text);
}

static bool next_entry(struct mtx *matrix, size_t done) {
    size_t words = !matrix->is_sparse ? 1 : matrix->field == PATTERN ? 2 : 3;
    static const char *const forms[] = {NULL, "one value, in column after column",
                                        "a row and a column", "a row, a column and a value"};
    if (!mtx_next_line(matrix))
        return input_fail(matrix->lines.input,
                          "ends after %zu of its %zu entries: the file is cut short", done,
                          matrix->entries);
    return matrix->word_count == words ||
           FAIL(matrix, "a line must hold %s, but this has %zu word%s", forms[words],
                matrix->word_count, matrix->word_count == 1 ? "" : "s");
}

/* A symmetric file lists only the lower triangle. */
static bool read_dense(struct mtx *matrix) {
    size_t diagonal = matrix->symmetry == SKEW_SYMMETRIC ? 0 : matrix->rows;
    size_t triangle = (matrix->array->count - matrix->rows) / 2 + diagonal;
    matrix->entries = matrix->symmetry == GENERAL ? matrix->array->count : triangle;
    size_t done = 0;
    for (size_t column = 0; done < matrix->entries; column++) {
        size_t first_row = matrix->symmetry == GENERAL ? 0 : column + (diagonal == 0);
        for (size_t row = first_row; row < matrix->rows; row++)
            if (!next_entry(matrix, done++) || !store(matrix, row, column))
                return false;
    }
    return true;
}

static bool parse_index(struct mtx *matrix, size_t position, size_t extent, size_t *index) {
    if (!mtx_parse_count(matrix->words[position], index) || *index == 0 || *index > extent)
        return FAIL(matrix, "the %s is '%s'; it must be a whole number from 1 to %zu",
                    position ? "column" : "row", quote(matrix->words[position]).text, extent);
    --*index;
    return true;
}

static bool is_listed(const struct mtx *matrix, size_t place) {
    return matrix->listed[place / 8] >> place % 8 & 1;
}

/* Records a position. Repeated values are added up, as in SciPy. A repeated pattern entry or a
 * mirrored entry is ambiguous, and is refused. */
static bool record_position(struct mtx *matrix, size_t row, size_t column) {
    size_t place = row * matrix->columns + column, mirrored = column * matrix->columns + row;
    if (matrix->symmetry != GENERAL && row != column && is_listed(matrix, mirrored))
        return FAIL(matrix,
                    "row %zu, column %zu mirrors an earlier entry; list one triangle, or say "
                    "'general' in the banner",
                    row + 1, column + 1);
    if (matrix->field == PATTERN && is_listed(matrix, place))
        return FAIL(matrix, "row %zu, column %zu is in the pattern twice, and could be 1 or 2",
                    row + 1, column + 1);
    matrix->repeats += is_listed(matrix, place);
    matrix->listed[place / 8] |= (uint8_t)(1U << place % 8);
    return true;
}

static bool read_sparse(struct mtx *matrix) {
    for (size_t done = 0; done < matrix->entries; done++) {
        size_t row = 0, column = 0;
        if (!next_entry(matrix, done) || !parse_index(matrix, 0, matrix->rows, &row) ||
            !parse_index(matrix, 1, matrix->columns, &column) ||
            !record_position(matrix, row, column) || !store(matrix, row, column))
            return false;
    }
    if (matrix->repeats)
        input_note(matrix->lines.input, "entries for one place were added up, %zu in all",
                   matrix->repeats);
    return true;
}

bool matrix_market_load(struct input *input, size_t longest_row, struct array *array) {
    *array = (struct array){.name = input->name, .from_text = true};
    struct mtx matrix = {.array = array};
    bool is_read = lines_open(&matrix.lines, input) && mtx_read_header(&matrix) &&
                   allocate(&matrix) && check_row_length(input, matrix.columns, longest_row) &&
                   (matrix.is_sparse ? read_sparse(&matrix) : read_dense(&matrix));
    if (is_read && mtx_next_line(&matrix))
        FAIL(&matrix, "more follows the %zu entries that its size and symmetry call for",
             matrix.entries);
    lines_close(&matrix.lines);
    free(matrix.listed);
    return input_ok(input);
}
