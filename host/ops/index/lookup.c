/* Each segment has its own hash table of ids, so a change builds tables only for its new segments.
 * A table is built by the first lookup that needs it. */
#include "lookup.h"

#include "ids.h"

#include <stdlib.h>
#include <string.h>

/* ---- From rows to ids ---- */

const char *bitmill_index_id(const bitmill_index *index, uint64_t row) {
    struct row_place place;
    if (!index || !locate_row(index, row, &place))
        return NULL;
    return id_at(&index->segments[place.segment].block, place.ordinal);
}

bitmill_status bitmill_index_integer_ids(const bitmill_index *index, const uint64_t *rows,
                                         size_t count, int64_t *ids, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!index || (count > 0 && (!rows || !ids))) {
        REJECT(&outcome, "%s is NULL", !index ? "index" : !rows ? "rows" : "ids");
    } else if (!index->facts.has_integer_ids) {
        REJECT(&outcome, "the index's rows have no integer ids");
    } else {
        for (size_t i = 0; i < count; i++) {
            const char *text = bitmill_index_id(index, rows[i]);
            ids[i] = text ? parse_integer_id(text) : -1;
        }
    }
    return conclude(&outcome, error);
}

/* ---- From ids to rows ---- */

/* If two threads build a table at once, both use the first that is finished. */
static const struct id_table *table_of(const struct segment *segment, bitmill_error *error) {
    void *table = segment->id_table->contents;
    void *built = table ? NULL : id_table_build(&segment->block, error);
    if (built && atomic_compare_exchange_strong(&segment->id_table->contents, &table, built))
        return built;
    free(built);
    return table;
}

static void append_number(struct row_list *list, uint64_t number, bitmill_error *error) {
    if (list->count == list->room) {
        size_t room = 2 * list->room + 8;
        uint64_t *rows = allocate(error, room, sizeof *rows);
        if (!rows)
            return;
        if (list->rows)
            memcpy(rows, list->rows, list->count * sizeof *rows);
        free(list->rows);
        *list = (struct row_list){.rows = rows, .count = list->count, .room = room};
    }
    list->rows[list->count++] = number;
}

/* Appends the live rows that have the id, by rising number. Returns whether there are any. */
static bool append_rows_with_id(const bitmill_index *index, const char *id, struct row_list *list,
                                bitmill_error *error) {
    uint64_t hash = hash_of_id(id);
    size_t old_count = list->count;
    for (size_t i = 0; i < index->segment_count && !error->status; i++) {
        const struct segment *segment = &index->segments[i];
        const struct id_table *table = table_of(segment, error);
        uint32_t ordinal = table ? id_table_first(table, &segment->block, id, hash) : NO_ORDINAL;
        for (; ordinal != NO_ORDINAL; ordinal = id_table_next(table, ordinal))
            if (is_live_at(index, (struct row_place){.segment = i, .ordinal = ordinal}))
                append_number(list, number_at(&segment->block, ordinal), error);
    }
    return list->count > old_count;
}

struct row_list rows_with_ids_of(const bitmill_index *index, const struct row_block *block,
                                 bitmill_error *error) {
    struct row_list list = {0};
    /* An id that the block repeats is looked up only for its last row. */
    struct id_table *repeats = block->count > 1 ? id_table_build(block, error) : NULL;
    for (uint32_t i = 0; i < block->count && !error->status; i++)
        if (!repeats || id_table_next(repeats, i) == NO_ORDINAL)
            append_rows_with_id(index, id_at(block, i), &list, error);
    free(repeats);
    return list;
}

static bool validate_id_list(const bitmill_index *index, const bitmill_id_list *list,
                             bitmill_error *error) {
    if (!index)
        return REJECT(error, "index is NULL");
    if (list->count == 0)
        return true;
    if (!list->ids == !list->integer_ids)
        return REJECT(error,
                      list->ids ? "ids and integer_ids are both set; set one" : "ids is NULL");
    for (size_t i = 0; list->ids && i < list->count; i++)
        if (!list->ids[i])
            return REJECT(error, "ids[%zu] is NULL", i);
    if (index->facts.next_row == 0) /* any kind of ids is still allowed */
        return true;
    if (!index->facts.has_ids)
        return REJECT(error, "the index's rows have no ids");
    return list->ids || index->facts.has_integer_ids ||
           REJECT(error, "integer_ids is set, but the index's ids are strings");
}

static void refuse_missing_id(const bitmill_index *index, const char *id, bitmill_error *error) {
    const char *quote = index->facts.has_integer_ids ? "" : "'";
    REJECT(error, "no row has the id %s%.200s%s", quote, id, quote);
}

static struct row_list look_up(const bitmill_index *index, const bitmill_id_list *ids,
                               bitmill_error *error) {
    struct row_list list = {0};
    char room[INTEGER_ID_BYTES];
    for (size_t i = 0; i < ids->count && !error->status; i++) {
        const char *id = ids->ids ? ids->ids[i] : integer_id_text(ids->integer_ids[i], room);
        if (!append_rows_with_id(index, id, &list, error) && !ids->ignore_missing)
            refuse_missing_id(index, id, error);
    }
    return list;
}

bitmill_status bitmill_index_lookup(const bitmill_index *index, const bitmill_id_list *ids,
                                    uint64_t *rows, size_t room, size_t *found,
                                    bitmill_error *error) {
    bitmill_error outcome = {0};
    bitmill_id_list own;
    struct row_list list = {0};
    if (!found || (room > 0 && !rows))
        REJECT(&outcome, "%s is NULL", found ? "rows" : "found");
    else if (import_struct(&own, sizeof own, ids, "ids", &outcome) &&
             validate_id_list(index, &own, &outcome))
        list = look_up(index, &own, &outcome);
    if (found)
        *found = outcome.status ? 0 : list.count;
    if (!outcome.status && list.rows && rows)
        memcpy(rows, list.rows, smaller(list.count, room) * sizeof *rows);
    free(list.rows);
    return conclude(&outcome, error);
}

/* ---- From ids to rows, sorted by row number ---- */

typedef void row_listener(void *user, size_t place, uint64_t row);

struct match {
    uint64_t row;
    size_t place;
};

static int compare_matches(const void *left, const void *right) {
    const struct match *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void find_ids(const bitmill_index *index, const char *const *ids, size_t count,
                     row_listener *on_row, void *user, bitmill_error *error) {
    struct row_list list = {0};
    const char *missing = NULL;
    size_t *ends = allocate(error, count, sizeof *ends);
    for (size_t place = 0; ends && place < count; place++) {
        if (!append_rows_with_id(index, ids[place], &list, error) && !missing)
            missing = ids[place];
        ends[place] = list.count;
    }
    struct match *matches = error->status ? NULL : allocate(error, list.count, sizeof *matches);
    if (ends && matches) {
        for (size_t i = 0, place = 0; i < list.count; i++) {
            while (i >= ends[place])
                place++;
            matches[i] = (struct match){.row = list.rows[i], .place = place};
        }
        qsort(matches, list.count, sizeof *matches, compare_matches);
        for (size_t i = 0; i < list.count; i++)
            on_row(user, matches[i].place, matches[i].row);
        if (missing)
            refuse_missing_id(index, missing, error);
    }
    free(matches);
    free(ends);
    free(list.rows);
}

bitmill_status bitmill_index_find(const bitmill_index *index, const char *const *ids, size_t count,
                                  row_listener *on_row, void *user, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!on_row)
        REJECT(&outcome, "on_row is NULL");
    else if (validate_id_list(index, &(bitmill_id_list){.count = count, .ids = ids}, &outcome))
        find_ids(index, ids, count, on_row, user, &outcome);
    return conclude(&outcome, error);
}
