#include "ids.h"

#include <stdlib.h>
#include <string.h>

/* ---- Integers as text ---- */

/* This avoids snprintf, which would dominate the time to add a million ids. */
const char *integer_id_text(int64_t id, char room[INTEGER_ID_BYTES]) {
    char *text = room + INTEGER_ID_BYTES - 1;
    *text = '\0';
    uint64_t rest = id < 0 ? -(uint64_t)id : (uint64_t)id;
    do {
        *--text = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (id < 0)
        *--text = '-';
    return text;
}

int64_t parse_integer_id(const char *text) {
    enum {
        MOST_DIGITS = 19
    };
    uint64_t value = 0;
    size_t digits = 0;
    for (; digits < MOST_DIGITS && text[digits] >= '0' && text[digits] <= '9'; digits++)
        value = 10 * value + (uint64_t)(text[digits] - '0');
    bool is_plain = digits > 0 && !text[digits] && (text[0] != '0' || digits == 1);
    return is_plain && value <= INT64_MAX ? (int64_t)value : -1;
}

/* ---- The hash table ----
 *
 * It has a slot for each distinct id, found by linear probing, and is at most half full. The rows
 * that share an id form a list, so repeated ids never lengthen a probe. */

struct id_table {
    size_t slot_mask;
    uint32_t *next;   /* by ordinal */
    uint32_t slots[]; /* the lowest ordinal with some id, or NO_ORDINAL */
};

/* FNV-1a, with its high bits then mixed into the low ones, which choose the slot. */
uint64_t hash_of_id(const char *id) {
    uint64_t hash = 0xCBF29CE484222325;
    for (; *id; id++)
        hash = (hash ^ (unsigned char)*id) * 0x100000001B3;
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

/* Returns the slot that holds the id, or else the empty slot where the id belongs. */
static size_t slot_of(const struct id_table *table, const struct row_block *block, const char *id,
                      uint64_t hash) {
    size_t slot = hash & table->slot_mask;
    while (table->slots[slot] != NO_ORDINAL && strcmp(id_at(block, table->slots[slot]), id) != 0)
        slot = (slot + 1) & table->slot_mask;
    return slot;
}

struct id_table *id_table_build(const struct row_block *block, bitmill_error *error) {
    if (block->count >= NO_ORDINAL) {
        fail(error, BITMILL_UNSUPPORTED, "%zu rows with ids are too many to take at once",
             block->count);
        return NULL;
    }
    size_t slot_count = 2;
    while (slot_count < 2 * block->count)
        slot_count *= 2;
    struct id_table *table =
        allocate(error, sizeof *table + (slot_count + block->count) * sizeof(uint32_t), 1);
    if (!table)
        return NULL;
    table->slot_mask = slot_count - 1;
    table->next = table->slots + slot_count;
    memset(table->slots, 0xFF, slot_count * sizeof(uint32_t));
    for (size_t ordinal = block->count; ordinal-- > 0;) {
        const char *id = id_at(block, ordinal);
        uint32_t *slot = &table->slots[slot_of(table, block, id, hash_of_id(id))];
        table->next[ordinal] = *slot;
        *slot = (uint32_t)ordinal;
    }
    return table;
}

uint32_t id_table_first(const struct id_table *table, const struct row_block *block, const char *id,
                        uint64_t hash) {
    return table->slots[slot_of(table, block, id, hash)];
}

uint32_t id_table_next(const struct id_table *table, uint32_t ordinal) {
    return table->next[ordinal];
}

/* ---- A caller's ids ---- */

bool validate_kind_of_ids(const struct index_facts *facts, const bitmill_rows *rows,
                          bitmill_error *error) {
    if (rows->count == 0 || facts->next_row == 0)
        return true;
    bool has_ids = rows->ids || rows->integer_ids;
    if (has_ids != facts->has_ids)
        return REJECT(error, "ids is %s, but the index's rows have %s; all need one, or none",
                      has_ids ? "set" : "NULL", facts->has_ids ? "ids" : "none");
    return !rows->integer_ids || facts->has_integer_ids ||
           REJECT(error, "the new rows have integer ids, but the index's ids are strings");
}

void adopt_kind_of_ids(struct index_facts *facts, const bitmill_rows *rows) {
    if (facts->next_row > 0)
        return;
    facts->has_ids = rows->ids || rows->integer_ids;
    facts->has_integer_ids = rows->integer_ids || (rows->ids && facts->has_integer_ids);
}

static const char *given_id(const bitmill_rows *rows, size_t at, char room[INTEGER_ID_BYTES]) {
    return rows->ids ? rows->ids[at] : integer_id_text(rows->integer_ids[at], room);
}

void refuse_repeated_ids(const struct row_block *block, bitmill_error *error) {
    struct id_table *table = block->count > 1 ? id_table_build(block, error) : NULL;
    for (uint32_t at = 0; table && at < block->count && !error->status; at++)
        if (table->next[at] != NO_ORDINAL)
            REJECT(error, "ids[%u] and ids[%u] are both %s; integer ids must be unique", at,
                   table->next[at], id_at(block, at));
    free(table);
}

struct row_block label_rows(bitmill_error *error, uint64_t first_row, const bitmill_rows *rows,
                            bool has_integer_ids) {
    if (!rows->ids && !rows->integer_ids)
        return (struct row_block){.count = rows->count, .first_row = first_row};
    if (rows->ids && rows->integer_ids)
        REJECT(error, "ids and integer_ids are both set; set one");
    char room[INTEGER_ID_BYTES];
    struct labels labels = {0};
    for (size_t i = 0; i < rows->count && !error->status; i++) {
        const char *id = given_id(rows, i, room);
        if (!id)
            REJECT(error, "ids[%zu] is NULL; every row needs an id", i);
        else if (has_integer_ids && parse_integer_id(id) < 0)
            REJECT(error,
                   "ids[%zu] is '%.200s'; integer ids go from 0 to 2^63 - 1, in plain digits", i,
                   id);
        labels_expect(&labels, first_row + i, id);
    }
    if (!error->status && labels_open(&labels, error))
        for (size_t i = 0; i < rows->count; i++)
            labels_append(&labels, first_row + i, given_id(rows, i, room));
    if (!error->status && has_integer_ids)
        refuse_repeated_ids(&labels.block, error);
    if (!error->status)
        return labels.block;
    shared_release(labels.block.owner);
    return (struct row_block){0};
}
