/* Splits a table's lines into cells, and classifies each cell. */
#ifndef TABLE_CELLS_H
#define TABLE_CELLS_H

#include "lines.h"
#include "store.h"

/* A separator is ',', ';', '\t' or one of these. */
enum {
    BLANKS = ' ',        /* any run of spaces and tabs */
    FIRST_BLANKS = '\1', /* as md5sum prints: the second cell is the rest of the line */
    NO_SEPARATOR = '\n'
};

static inline bool is_by_blanks(char separator) {
    return separator == BLANKS || separator == FIRST_BLANKS;
}

struct cursor {
    struct text rest; /* `at` is NULL after the last cell */
    char separator;
    bool was_quoted; /* the last cell taken */
};

static inline struct cursor cells_of(struct text line, char separator) {
    return (struct cursor){line, separator};
}

/* Takes a cell, without its quotes or the blanks around it. */
bool next_cell(struct cursor *cursor, struct text *cell);

/* Counted from 0. Empty if the line has no such cell. */
struct text cell_at(struct text line, char separator, size_t column);

/* Spreadsheets pad short lines with empty cells, so a line has two widths. */
struct width {
    size_t cells;
    size_t filled; /* up to the last cell that is not empty */
};
struct width width_of(struct text line, char separator);

/* Adds a cell's text to a store, with each doubled quote of a quoted cell made single. */
bool store_cell(struct text_store *store, struct text cell, bool was_quoted, struct input *input);

bool cell_is(struct text cell, const char *word); /* in any case */

/* Whether a header's cell is like id, _id, doc_id or docId. */
bool is_id_name(struct text cell);

/* Whether a header's cell is id, _id or doc_id. Another name, such as tenant_id, may well label a
 * group of rows, so to take that column as the ids is a guess. */
bool is_certain_id_name(struct text cell);

/* Whether a header's cell is like name or key, which rarely names a column of measurements. */
bool is_label_name(struct text cell);

/* Whether an id is like Total or Sum. */
bool is_total_name(struct text cell);

/* Whether a cell starts with more hex digits than a word would. */
bool looks_like_hash(struct text cell);

/* Whether a cell is a list of numbers in brackets or braces. */
bool is_vector(struct text cell);

/* Whether a cell is a list that does not start with a number, such as [] or [null, 1]. A name in
 * brackets, such as [embedding], is not a list. */
bool is_malformed_vector(struct text cell);

enum cell_kind {
    INTEGER_CELL, /* in decimal digits alone, with or without a minus */
    NUMBER_CELL,  /* any other number */
    TRUTH_CELL,
    VECTOR_CELL,
    HASH_CELL,      /* looks_like_hash, and is no number */
    MALFORMED_CELL, /* such as NA, #DIV/0!, $5 or 1 000 */
    WORD_CELL,
    EMPTY_CELL,
    CELL_KINDS
};

/* For a number it also sets `value`, unless that is NULL. */
enum cell_kind kind_of(struct text cell, double *value);

/* If another separator joins a number to either end of a word, as in `doc,1.5`, this is the
 * number's kind. Otherwise it is WORD_CELL. */
enum cell_kind kind_of_joined_number(struct text cell);

#endif
