/* Finding rows by number or by id, and reading them back. */
#include "index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t segment_of_row(const bitmill_index *index, uint64_t row) {
    size_t low = 0, high = index->segment_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (number_at(&index->segments[middle].block, 0) <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool locate_row(const bitmill_index *index, uint64_t row, struct row_place *place) {
    if (index->segment_count == 0)
        return false;
    size_t at = segment_of_row(index, row);
    const struct segment *segment = &index->segments[at];
    size_t ordinal = rows_below(&segment->block, row);
    *place = (struct row_place){.segment = at, .ordinal = ordinal};
    return ordinal < segment->block.count && number_at(&segment->block, ordinal) == row &&
           is_live(segment->mask, ordinal);
}

bool locate_listed_row(const bitmill_index *index, const uint64_t *rows, size_t at,
                       struct row_place *place, bitmill_error *error) {
    if (rows && locate_row(index, rows[at], place))
        return true;
    if (!rows)
        REJECT(error, "rows is NULL, but count is not 0");
    else if (rows[at] < index->facts.next_row)
        REJECT(error, "rows[%zu] is %" PRIu64 ", which was removed from the index", at, rows[at]);
    else
        REJECT(error, "rows[%zu] is %" PRIu64 "; the index's numbers are below %" PRIu64, at,
               rows[at], index->facts.next_row);
    return false;
}

bool bitmill_index_has_row(const bitmill_index *index, uint64_t row) {
    return index && locate_row(index, row, &(struct row_place){0});
}

const char *bitmill_index_id(const bitmill_index *index, uint64_t row) {
    struct row_place place;
    if (!index || !locate_row(index, row, &place))
        return NULL;
    return id_at(&index->segments[place.segment].block, place.ordinal);
}

struct wanted_id {
    const char *text;
    size_t place;
    bool is_found;
};

static int compare_ids(const void *left, const void *right) {
    const struct wanted_id *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* The first of the sorted ids that is not below `text`. */
static struct wanted_id *first_from(struct wanted_id *ids, size_t count, const char *text) {
    while (count > 0) {
        size_t half = count / 2;
        bool is_below = strcmp(ids[half].text, text) < 0;
        ids += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return ids;
}

typedef void row_listener(void *user, size_t place, uint64_t row);

static void find_in_segment(const struct segment *segment, struct wanted_id *ids, size_t count,
                            row_listener *on_row, void *user) {
    for (size_t ordinal = 0; ordinal < segment->block.count; ordinal++) {
        if (!is_live(segment->mask, ordinal))
            continue;
        const char *text = id_at(&segment->block, ordinal);
        for (struct wanted_id *id = first_from(ids, count, text);
             id < ids + count && !strcmp(id->text, text); id++) {
            id->is_found = true;
            on_row(user, id->place, number_at(&segment->block, ordinal));
        }
    }
}

static void find_ids(const bitmill_index *index, const char *const *texts, size_t count,
                     row_listener *on_row, void *user, bitmill_error *error) {
    struct wanted_id *ids = allocate(error, count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++) {
        ids[i] = (struct wanted_id){.text = texts[i], .place = i};
        if (!texts[i])
            REJECT(error, "ids[%zu] is NULL", i);
    }
    if (ids && !error->status) {
        qsort(ids, count, sizeof *ids, compare_ids);
        for (size_t i = 0; i < index->segment_count; i++)
            find_in_segment(&index->segments[i], ids, count, on_row, user);
        size_t missing = count;
        for (size_t i = 0; i < count; i++)
            missing = ids[i].is_found ? missing : smaller(missing, ids[i].place);
        if (missing < count)
            REJECT(error, "no row has the id '%.200s'", texts[missing]);
    }
    free(ids);
}

bitmill_status bitmill_index_find(const bitmill_index *index, const char *const *ids, size_t count,
                                  row_listener *on_row, void *user, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!index || !on_row || (count > 0 && !ids))
        REJECT(&outcome, "%s is NULL", !index ? "index" : !on_row ? "on_row" : "ids");
    else if (count > 0 && !index->facts.has_ids)
        REJECT(&outcome, "the index's rows have no ids");
    else if (count > 0)
        find_ids(index, ids, count, on_row, user, &outcome);
    return conclude(&outcome, error);
}

/* Reads rows of any segments, with one gather from each. */
static void read_scattered(struct job *job, const bitmill_index *index,
                           const struct row_place *places, size_t count, char *output) {
    size_t row_bytes = row_bytes_of(&index->facts.format);
    uint32_t *ordinals = allocate(&job->error, count, sizeof *ordinals);
    bool is_in_order = index->segment_count == 1;
    char *gathered = is_in_order ? output : allocate(&job->error, count, row_bytes);
    for (size_t s = 0; ordinals && output && gathered && s < index->segment_count; s++) {
        struct selection selection = {.ordinals = ordinals};
        for (size_t i = 0; i < count; i++)
            if (places[i].segment == s)
                ordinals[selection.count++] = (uint32_t)places[i].ordinal;
        read_rows(job, &index->facts.format, &index->segments[s], selection, gathered);
        for (size_t i = 0, taken = 0; !is_in_order && taken < selection.count; i++)
            if (places[i].segment == s)
                memcpy(output + i * row_bytes, gathered + taken++ * row_bytes, row_bytes);
    }
    free(ordinals);
    if (!is_in_order)
        free(gathered);
}

static void read_listed(struct job *job, const bitmill_index *index, const uint64_t *rows,
                        size_t count, char *output) {
    size_t row_bytes = row_bytes_of(&index->facts.format);
    size_t step = job_chunk(job, count, row_bytes + sizeof(struct row_place));
    struct row_place *places = allocate(&job->error, step, sizeof *places);
    for (size_t first = 0; places && first < count && job_progress(job, first, count);
         first += step) {
        size_t taken = smaller(step, count - first);
        for (size_t i = 0; i < taken && job_ok(job); i++)
            locate_listed_row(index, rows, first + i, &places[i], &job->error);
        if (job_ok(job))
            read_scattered(job, index, places, taken, output + first * row_bytes);
    }
    free(places);
}

bitmill_status bitmill_index_read(bitmill_context *context, const bitmill_index *index,
                                  const uint64_t *rows, size_t count, void *output,
                                  const bitmill_call *call, bitmill_error *error) {
    struct job job;
    if (index_job_begin(&job, context, call) && job_admit_index(&job, index) && count > 0 &&
        (output || REJECT(&job.error, "output is NULL")))
        read_listed(&job, index, rows, count, output);
    return job_end(&job, error);
}
