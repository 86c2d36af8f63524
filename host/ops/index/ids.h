/* The ids of a block of rows: checking and copying a caller's, and a hash table to find them.
 *
 * Every id is stored as text. An integer id is stored as its decimal digits, with no sign and no
 * leading zero, so two integers are equal exactly when their texts are. */
#ifndef INDEX_IDS_H
#define INDEX_IDS_H

#include "segment.h"

enum {
    INTEGER_ID_BYTES = 24
};

/* Writes the id into `room`, and returns the start of the text. A negative number keeps its sign,
 * so it matches no stored id. */
const char *integer_id_text(int64_t id, char room[INTEGER_ID_BYTES]);

/* Returns -1 if the text is not a valid integer id. */
int64_t parse_integer_id(const char *text);

/* Checks that new rows have the same kind of ids as the index: none, texts or integers. An index
 * that never had a row takes any kind. */
bool validate_kind_of_ids(const struct index_facts *facts, const bitmill_rows *rows,
                          bitmill_error *error);

/* If the index has never had a row, sets its kind of ids to that of `rows`. */
void adopt_kind_of_ids(struct index_facts *facts, const bitmill_rows *rows);

/* Returns a block with the row numbers and ids of a caller's rows, but no row data. The caller must
 * release its owner. Integer ids must be in range and unique. On failure, the block is empty. */
struct row_block label_rows(bitmill_error *error, uint64_t first_row, const bitmill_rows *rows,
                            bool has_integer_ids);

void refuse_repeated_ids(const struct row_block *block, bitmill_error *error);

/* A hash table from the ids of one block to their ordinals, deleted rows included. */
struct id_table;

#define NO_ORDINAL UINT32_MAX

/* The caller frees the table. Returns NULL on failure. */
struct id_table *id_table_build(const struct row_block *block, bitmill_error *error);

uint64_t hash_of_id(const char *id);

/* These return the lowest ordinal that has the id, and the next ordinal with the same id. Both
 * return NO_ORDINAL if there is none. */
uint32_t id_table_first(const struct id_table *table, const struct row_block *block, const char *id,
                        uint64_t hash);
uint32_t id_table_next(const struct id_table *table, uint32_t ordinal);

#endif
