/* Writes an index on a device to an index file. A save writes the whole index, and a transaction
 * appends only its changes. Neither discards what another writer has committed. */
#include "load.h"
#include "os_files.h"
#include "os_threads.h"
#include "saved_files.h"

#include <errno.h>
#include <stdlib.h>

/* ---- Saving ---- */

struct saving {
    const bitmill_index *index;
    struct saved_files *files;
    struct saved_file *entry; /* until the list takes it over */
};

static void refuse_to_replace(struct file_job *work, const char *reason, const char *advice) {
    if (file_job_ok(work))
        work->system_error = EEXIST;
    file_fail(work, BITMILL_IO_FAILED, "%s, so it was not replaced; %s, or save to another file",
              reason, advice);
}

/* Whether the index was loaded from or saved to the open file, and the file's header has changed
 * since. */
static bool has_changed_since(struct file_job *work, const bitmill_index *index, int descriptor,
                              const struct file_header *header) {
    const struct file_state *state = file_state_of(index);
    bool is_known = state && leads_to(work, state->path, descriptor);
    bool is_unchanged = is_known && same_header(&state->summary.header, header);

    struct saved_files *files = saved_files_of(&work->job, index);
    os_mutex_lock(&files->mutex);
    for (const struct saved_file *saved = files->first; saved; saved = saved->next) {
        if (leads_to(work, saved->path, descriptor)) {
            is_known = true;
            is_unchanged |= same_header(&saved->header, header);
        }
    }
    os_mutex_unlock(&files->mutex);
    return is_known && !is_unchanged;
}

/* An empty file, as from mkstemp, holds nothing that could be lost. */
static void check_old_file(struct file_job *work, int descriptor, void *user) {
    const bitmill_index *index = ((const struct saving *)user)->index;
    struct file_header header = {0};
    ptrdiff_t got = os_read_at(descriptor, &header, sizeof header, 0);
    if (got < 0)
        file_cannot_be(work, "read");
    else if (got > 0 && memcmp(header.magic, BITMILL_INDEX_FILE_MAGIC, sizeof header.magic) != 0)
        refuse_to_replace(work, "holds something other than a bitmill index", "delete it first");
    else if (got > 0 && has_changed_since(work, index, descriptor, &header))
        refuse_to_replace(work,
                          "has been changed by another writer since this index loaded or saved it",
                          "open the file and make your changes there");
}

static void remember_saved_file(void *user) {
    struct saving *saving = user;
    saved_files_add(saving->files, saving->entry);
    saving->entry = NULL;
}

static void save(struct file_job *work, const bitmill_index *index) {
    struct saving saving = {.index = index, .files = saved_files_of(&work->job, index)};
    saving.entry = saving.files ? allocate(&work->job.error, 1, sizeof *saving.entry) : NULL;
    if (!saving.entry)
        return;
    saving.entry->path = absolute_path_of(work);
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        replacement.check_old_file = check_old_file;
        replacement.on_replaced = remember_saved_file;
        replacement.user = &saving;
        struct index_writer writer;
        index_writer_start_file(&writer, work, replacement.descriptor, &index->facts);
        append_rows_of(&writer, index, 0, index_live_rows(index));
        index_writer_finish(&writer);
        saving.entry->header = writer.header;
    }
    replacement_end(work, &replacement);
    saved_file_free(saving.entry);
}

bitmill_status bitmill_index_save(bitmill_context *context, const bitmill_index *index,
                                  const char *path, const bitmill_call *call,
                                  bitmill_error *error) {
    struct file_job work = {0};
    if (index_job_begin(&work.job, context, call) && validate_index(&work.job, index) &&
        file_job_set_path(&work, path, "path"))
        save(&work, index);
    return file_job_end(&work, error);
}

/* ---- The rows that a change removed ---- */

static uint64_t last_number(const struct segment *segment) {
    return number_at(&segment->block, segment->block.count - 1);
}

/* The segment of `later` that stores the same rows as `segment`, if there is one. A later index has
 * no rows between old ones, so equal ends and counts mean equal rows. */
static const struct segment *counterpart_of(const struct segment *segment,
                                            const bitmill_index *later) {
    if (later->segment_count == 0)
        return NULL;
    uint64_t first = number_at(&segment->block, 0);
    const struct segment *other = &later->segments[segment_of_row(later, first)];
    bool is_same = other->block.count == segment->block.count &&
                   number_at(&other->block, 0) == first &&
                   last_number(other) == last_number(segment);
    return is_same ? other : NULL;
}

static uint32_t live_word(const struct mask *mask, size_t ordinal) {
    return mask ? mask->words[ordinal / MASK_WORD_BITS] : UINT32_MAX;
}

/* Most segments are shared or differ only in their masks, which are compared a word at a time. Rows
 * are looked up one by one only in segments that were merged, and merging cost more than those
 * lookups do. */
static void find_removed_in_segment(const bitmill_index *index, size_t at,
                                    const bitmill_index *later, struct runs *lost,
                                    bitmill_error *error) {
    const struct segment *segment = &index->segments[at], *other = counterpart_of(segment, later);
    if (other && live_rows(other) == live_rows(segment))
        return;
    for (size_t first = 0; first < segment->block.count; first += MASK_WORD_BITS) {
        if (other && live_word(segment->mask, first) == live_word(other->mask, first))
            continue;
        size_t end = smaller(first + MASK_WORD_BITS, segment->block.count);
        for (size_t ordinal = first; ordinal < end; ordinal++) {
            uint64_t row = number_at(&segment->block, ordinal);
            bool stays = other ? is_live(other->mask, ordinal) : bitmill_index_has_row(later, row);
            if (!stays && is_live_at(index, (struct row_place){at, ordinal}) &&
                !runs_append(lost, (struct run){row, 1}, error))
                return;
        }
    }
}

/* Returns the live rows of `index` that are gone from `later`, which was derived from it. A row may
 * be listed twice. */
static struct runs find_removed_rows(const bitmill_index *index, const bitmill_index *later,
                                     bitmill_error *error) {
    struct runs lost = {0};
    for (size_t i = 0; i < index->segment_count; i++)
        find_removed_in_segment(index, i, later, &lost, error);
    const struct row_block *unmasked = &later->deferred.removed;
    for (size_t i = 0; i < unmasked->count; i++)
        if (bitmill_index_has_row(index, number_at(unmasked, i)))
            runs_append(&lost, (struct run){number_at(unmasked, i), 1}, error);
    return lost;
}

/* ---- Transactions ---- */

struct bitmill_transaction {
    int descriptor;      /* holds the lock */
    bitmill_index *base; /* equals the file; NULL after a commit */
    bool is_renumbered;  /* another index had replaced the file, unknown to the caller */
};

void bitmill_transaction_end(bitmill_transaction *transaction) {
    if (!transaction)
        return;
    close_locked(transaction->descriptor);
    bitmill_index_destroy(transaction->base);
    free(transaction);
}

bitmill_status bitmill_transaction_begin(bitmill_context *context, const bitmill_index *index,
                                         bitmill_transaction **transaction,
                                         bitmill_index **refreshed, const bitmill_call *call,
                                         bitmill_error *error) {
    struct file_job work = {0};
    struct job *job = &work.job;
    bitmill_transaction *begun = NULL;
    bitmill_index *made = NULL;
    if (index_job_begin(job, context, call) && validate_handle(job, transaction, "transaction") &&
        validate_handle(job, refreshed, "refreshed") && validate_index(job, index) &&
        use_file_of(&work, index))
        begun = allocate(&job->error, 1, sizeof *begun);
    if (begun)
        begun->descriptor = open_locked(&work);
    if (begun && job_ok(job))
        made = refresh(&work, begun->descriptor, HOLDS_LOCK, index);
    if (begun && job_ok(job)) {
        begun->base = index_copy(job, made ? made : index);
        begun->is_renumbered = made && made->lineage != index->lineage;
    }

    bitmill_status status = file_job_end_with(&work, made, refreshed, error);
    int cause = errno;
    if (status != BITMILL_OK)
        bitmill_transaction_end(begun);
    if (transaction)
        *transaction = status == BITMILL_OK ? begun : NULL;
    errno = cause;
    return status;
}

/* Appends the difference between two indexes, and brings `state` up to date with the file. */
static void append_difference(struct file_job *work, const bitmill_transaction *transaction,
                              const bitmill_index *changed, struct file_state *state) {
    const bitmill_index *base = transaction->base;
    int descriptor = transaction->descriptor;
    struct runs lost = find_removed_rows(base, changed, &work->job.error);
    uint64_t removed = runs_merge(&lost);
    if (removed > 0 && transaction->is_renumbered && !base->facts.has_ids)
        file_fail(work, BITMILL_INVALID_ARGUMENT,
                  "was replaced by another index, in which the row numbers mean other rows; "
                  "refresh, and choose the rows to remove again");
    uint64_t added = index_live_rows(changed) + removed - index_live_rows(base);
    bool has_grown = changed->facts.next_row > base->facts.next_row;
    if (file_job_ok(work) && (removed > 0 || has_grown)) {
        struct index_facts stored = base->facts;
        stored.centre = state->has_centre ? stored.centre : NULL;
        struct index_writer writer;
        index_writer_resume(&writer, work, descriptor, &state->summary.header, &stored.format);
        writer.header.next_row = changed->facts.next_row;
        if (removed > 0)
            append_removal(&writer, &lost);
        if (has_grown) {
            prepare_for_rows(&writer, &stored, &changed->facts);
            state->has_centre = changed->facts.centre != NULL;
            append_rows_of(&writer, changed, base->facts.next_row, added);
        }
        index_writer_finish(&writer);
        summarise_commit(&state->summary, &writer, added, removed);
        if (file_job_ok(work))
            compact_if_due(work, descriptor, &state->summary);
    }
    free(lost.items);
}

/* All memory is allocated before the file is written, so a commit that took place is reported. */
static bitmill_index *commit(struct file_job *work, const bitmill_transaction *transaction,
                             const bitmill_index *changed) {
    const bitmill_index *base = transaction->base;
    const struct file_state *old = file_state_of(base);
    if (changed->file_state != base->file_state) {
        REJECT(&work->job.error, "changed was not made from the index that the transaction began "
                                 "with; if that was refreshed, change the refreshed one");
        return NULL;
    }
    bitmill_index *committed = index_copy(&work->job, changed);
    struct file_state *state =
        committed ? renew_file_state(&work->job, committed, old, old->path) : NULL;
    if (state && file_job_set_path(work, state->path, "the index's path"))
        append_difference(work, transaction, changed, state);
    return committed;
}

bitmill_status bitmill_transaction_commit(bitmill_context *context,
                                          bitmill_transaction *transaction,
                                          const bitmill_index *changed, bitmill_index **committed,
                                          const bitmill_call *call, bitmill_error *error) {
    struct file_job work = {0};
    struct job *job = &work.job;
    bitmill_index *made = NULL;
    if (index_job_begin(job, context, call) && validate_handle(job, committed, "committed") &&
        validate_index(job, changed)) {
        if (transaction && transaction->base) {
            made = commit(&work, transaction, changed);
            bitmill_index_destroy(transaction->base);
            transaction->base = NULL;
        } else {
            REJECT(&job->error, "transaction %s",
                   transaction ? "has had its commit; end it, and begin another" : "is NULL");
        }
    }
    return file_job_end_with(&work, made, committed, error);
}
