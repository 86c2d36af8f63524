/* Splits lines into cells, and classifies cells and column names. */
#include "cells.h"

#include "basics.h"
#include "hashes.h"
#include "numbers.h"

#include <ctype.h>
#include <string.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static struct text trim_end(struct text text) {
    while (text.end > text.at && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* A list of numbers in brackets is one cell, even without quotes. */
static const char *skip_list(const char *at, const char *end) {
    const char *close = *at == '[' ? at + 1 + strspn(at + 1, "0123456789+-.eE, ") : at;
    return close < end && *close == ']' ? close : at;
}

/* Cuts off a comment that follows a number. In `track #1`, the # is part of the text. */
static void cut_comment(struct cursor *cursor, struct text *cell) {
    struct number number;
    const char *mark = cursor->separator == BLANKS && cursor->rest.at
                           ? cursor->rest.at + strspn(cursor->rest.at, " \t")
                           : memchr(cell->at, '#', length_of(*cell));
    if (!mark || mark == cell->at || *mark != '#' || !is_blank(mark[-1]) ||
        (cursor->separator == BLANKS && !is_blank(mark[1])))
        return;
    struct text before = trim_end((struct text){cell->at, mark});
    if (parse_number(before, &number)) {
        *cell = before;
        cursor->rest.at = NULL;
    }
}

bool next_cell(struct cursor *cursor, struct text *cell) {
    const char *at = cursor->rest.at, *end = cursor->rest.end;
    const bool by_blanks = is_by_blanks(cursor->separator);
    const char separator = (char)(by_blanks ? ' ' : cursor->separator);
    while (at && at < end && is_blank(*at) && (*at != separator || by_blanks))
        at++;
    if (!at || (by_blanks && at == end))
        return false;
    const char *quote = at < end && *at == '"' ? closing_quote(at, end, separator) : NULL;
    cursor->was_quoted = quote && quote < end;
    const char *stop = cursor->was_quoted ? quote : skip_list(at, end);
    while (stop < end && *stop != separator && !(by_blanks && *stop == '\t'))
        stop++;
    cursor->rest.at = stop < end ? stop + 1 : NULL;
    if (cursor->separator == FIRST_BLANKS)
        cursor->separator = NO_SEPARATOR;
    *cell = cursor->was_quoted ? (struct text){at + 1, quote} : trim_end((struct text){at, stop});
    if (cursor->was_quoted || cursor->separator == NO_SEPARATOR)
        return true;
    /* MATLAB ends each row with a semicolon. */
    if (by_blanks && stop == end && stop - at > 1 && stop[-1] == ';' &&
        isdigit((unsigned char)stop[-2]))
        cell->end--;
    cut_comment(cursor, cell);
    return true;
}

struct text cell_at(struct text line, char separator, size_t column) {
    struct cursor cursor = cells_of(line, separator);
    for (struct text cell; next_cell(&cursor, &cell); column--)
        if (column == 0)
            return cell;
    return (struct text){line.end, line.end};
}

struct width width_of(struct text line, char separator) {
    struct cursor cursor = cells_of(line, separator);
    struct width width = {0};
    for (struct text cell; next_cell(&cursor, &cell);) {
        width.cells++;
        width.filled = cell.at < cell.end ? width.cells : width.filled;
    }
    return width;
}

bool store_cell(struct text_store *store, struct text cell, bool was_quoted, struct input *input) {
    char *copy = store_text(store, cell.at, length_of(cell), input), *to = copy;
    if (!copy || !was_quoted)
        return copy != NULL;
    for (const char *from = copy; *from; from++) {
        from += from[0] == '"' && from[1] == '"';
        *to++ = *from;
    }
    *to = '\0';
    store->texts.used = (size_t)(to + 1 - store->texts.bytes);
    return true;
}

bool cell_is(struct text cell, const char *word) {
    return length_of(cell) == strlen(word) && !strncasecmp(cell.at, word, length_of(cell));
}

static bool is_one_of(struct text cell, const char *const *words) {
    while (*words && !cell_is(cell, *words))
        words++;
    return *words != NULL;
}

bool is_id_name(struct text cell) {
    if (length_of(cell) <= 2)
        return cell_is(cell, "id");
    const char *ending = cell.end - 2;
    return !strncasecmp(ending, "id", 2) &&
           (strchr("_ ", ending[-1]) || (islower((unsigned char)ending[-1]) && *ending == 'I'));
}

bool is_certain_id_name(struct text cell) {
    static const char *const names[] = {"id", "_id", "doc_id", NULL};
    return is_one_of(cell, names);
}

bool is_label_name(struct text cell) {
    static const char *const names[] = {"ids",   "name",  "names", "key",  "label", "index",
                                        "title", "uid",   "uuid",  "file", "path",  "filename",
                                        "word",  "token", "item",  "sku",  NULL};
    return is_one_of(cell, names);
}

bool is_total_name(struct text cell) {
    static const char *const names[] = {"total", "total:", "totals", "grand total",
                                        "sum",   "summe",  "all",    NULL};
    return is_one_of(cell, names);
}

bool looks_like_hash(struct text cell) {
    const size_t fewest_digits = 8;
    return length_of(cell) >= fewest_digits && strspn(cell.at, HEX_DIGITS) >= fewest_digits;
}

static bool is_in_brackets(struct text cell) {
    return length_of(cell) >= 2 &&
           (*cell.at == '[' ? cell.end[-1] == ']' : *cell.at == '{' && cell.end[-1] == '}');
}

bool is_vector(struct text cell) {
    if (!is_in_brackets(cell))
        return false;
    struct text elements = {cell.at + 1, cell.end - 1}, first;
    struct number number;
    return next_element(&elements, &first) && parse_number(first, &number);
}

/* Whether a cell is a missing value, or digits mixed with signs, blanks and brackets. A date, a
 * time and 1.jpg are words. */
static bool is_malformed_number(struct text cell) {
    static const char *const marks[] = {"na",   "n/a", "n.a.", "<na>", "null",
                                        "none", "-",   "?",    NULL};
    if (is_one_of(cell, marks) || is_spreadsheet_error(cell.at))
        return true;
    bool has_digit = false;
    for (const char *at = cell.at; at < cell.end; at++) {
        bool is_exponent = has_digit && (*at == 'e' || *at == 'E') && strchr("+-", at[1]);
        bool is_sign = *at == '-' && (at == cell.at || !isdigit((unsigned char)at[-1]));
        size_t symbol = !strncmp(at, "\xC2\xA0", 2) ? 2 : *at == '\xE2' || *at == '\xEF' ? 3 : 1;
        has_digit |= isdigit((unsigned char)*at) || !strncmp(at, "\xEF\xBC", 2);
        /* In UTF-8, the minus, euro sign, thin spaces and wide digits start with E2 or EF. */
        if (symbol == 1 && !is_exponent && !is_sign && !strchr("0123456789+.,;'$%()[] \t", *at))
            return false;
        at += smaller(symbol, (size_t)(cell.end - at)) - 1;
    }
    return has_digit;
}

bool is_malformed_vector(struct text cell) {
    if (!is_in_brackets(cell) || is_vector(cell))
        return false;
    struct text elements = {cell.at + 1, cell.end - 1}, first;
    return memchr(cell.at, ',', length_of(cell)) || !next_element(&elements, &first) ||
           is_malformed_number(first);
}

enum cell_kind kind_of(struct text cell, double *value) {
    struct number number;
    if (cell.at == cell.end)
        return EMPTY_CELL;
    if (parse_number(cell, &number)) {
        if (value)
            *value = number.real;
        return number.is_bare ? INTEGER_CELL : NUMBER_CELL;
    }
    if (cell_is(cell, "true") || cell_is(cell, "false"))
        return TRUTH_CELL;
    if (is_vector(cell))
        return VECTOR_CELL;
    if (looks_like_hash(cell))
        return HASH_CELL;
    return is_malformed_number(cell) ? MALFORMED_CELL : WORD_CELL;
}

enum cell_kind kind_of_joined_number(struct text cell) {
    struct text first = {cell.at, cell.at + smaller(strcspn(cell.at, " \t,;"), length_of(cell))};
    struct text last = {cell.end, cell.end};
    while (last.at > cell.at && !strchr(" \t,;", last.at[-1]))
        last.at--;
    size_t kind = smaller(kind_of(first, NULL), kind_of(last, NULL));
    return kind <= NUMBER_CELL ? (enum cell_kind)kind : WORD_CELL;
}
