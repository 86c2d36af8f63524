/* Reads text tables, as programs, spreadsheets and people write them. docs/files.md has the main
 * rules.
 *
 * The first lines determine the layout (table/layout.h) and the role of each column
 * (table/columns.h). The file is then read once, and each line is checked. A table that could be
 * read in two ways is refused, with the option that resolves the ambiguity. */
#ifndef TABLE_H
#define TABLE_H

#include "array.h"
#include "hashes.h"

/* The user's options for a table, and how the table will be used. Zero means unspecified. */
struct table_hints {
    char decimal_mark; /* '.' or ',' */
    enum header_hint {
        HEADER_UNSAID,
        HEADER_PRESENT,
        HEADER_ABSENT
    } header;
    const char *column, *id_column; /* a header's name, or a number from 1; "none" for no ids */
    const char *columns;            /* two names or numbers, as FIRST-LAST */
    /* For queries, the length of the database's rows; otherwise 0. A numeric table of exactly this
     * width has no id column, even if the database has one. */
    size_t expected_values;
    bool has_radix;
    enum radix radix;
    bool has_encoding;   /* the user gave an encoding, which may apply to this table */
    size_t typed_digits; /* the length of a --query, to which alone the radix may apply */
    enum table_use {
        AS_MATRIX,  /* numbers, of which the first column may be labels */
        AS_ROWS,    /* numbers or hashes, with ids */
        AS_VECTORS, /* the same, for a metric of vectors */
        AS_HASHES   /* a column of hashes; other columns are ignored */
    } use;
};

/* Limits for every use except AS_MATRIX. */
#define WIDEST_ROW LONGEST_HASH
#define LONGEST_LINE_OF_ROWS (4 * MIB)

/* Either numbers or hashes. */
struct table {
    /* 2-D: int64 or uint64 if every cell is an integer that fits, otherwise float64. AS_ROWS gives
     * bool for a table of 0 and 1. */
    struct array numbers;
    struct hashes hashes;
    struct text_store ids;          /* one for each row, or none */
    struct text_store column_names; /* one for each column of `numbers`, or none */
    /* The column of `ids`, from 1, if neither an option nor a name such as id chose it; or 0. */
    size_t guessed_id_column;
};

/* Reads a table, JSON Lines or word vectors. No line may have been consumed yet. Free the table
 * even if this fails. */
bool table_read(struct lines *lines, struct table_hints hints, struct table *table);
void table_free(struct table *table);

/* Reads a whole file as a table, and returns only its numbers. */
bool table_load(struct input *input, struct table_hints hints, struct array *array);

#endif
