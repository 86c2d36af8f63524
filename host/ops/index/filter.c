#include "filter.h"

#include "chain.h"
#include "placement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_NUMBER UINT64_MAX

/* ---- Reading a filter ---- */

/* Returns the lowest row number from `from` on whose bit is set after an XOR with `unwanted`, or
 * NO_NUMBER. Pass 0 to find a passing row, or all ones to find a failing row. */
static uint64_t next_in_mask(const bitmill_filter *mask, uint64_t from, uint64_t unwanted) {
    for (; from < mask->end; from = from / 64 * 64 + 64) {
        uint64_t bits = (mask->words[from / 64] ^ unwanted) >> from % 64;
        if (bits)
            return from + (uint64_t)__builtin_ctzll(bits);
    }
    return NO_NUMBER;
}

static size_t listed_below(const bitmill_filter *list, uint64_t number) {
    return rows_below(&(struct row_block){.count = list->word_count, .numbers = list->words},
                      number);
}

/* Returns the lowest passing row number from `from` on, or NO_NUMBER. For a list, `*place` keeps
 * the position in the list between calls. */
static uint64_t next_passing(const bitmill_filter *filter, uint64_t from, size_t *place) {
    if (filter->form == MASK)
        return next_in_mask(filter, from, 0);
    for (; *place < filter->word_count && filter->words[*place] <= from; ++*place)
        if (filter->words[*place] == from && filter->form == PASSING_NUMBERS)
            return from;
        else if (filter->words[*place] == from)
            from++;
    if (filter->form == PASSING_NUMBERS)
        return *place < filter->word_count ? filter->words[*place] : NO_NUMBER;
    return from < filter->end ? from : NO_NUMBER;
}

/* A bit for each of the 32 numbers from `lowest` on. */
static uint32_t passing_bits(const bitmill_filter *filter, uint64_t lowest) {
    if (lowest >= filter->end)
        return 0;
    if (filter->form == MASK) {
        uint64_t bits = filter->words[lowest / 64] >> lowest % 64;
        if (lowest % 64 > 32 && lowest / 64 + 1 < filter->word_count)
            bits |= filter->words[lowest / 64 + 1] << (64 - lowest % 64);
        return (uint32_t)bits;
    }
    uint32_t listed = 0;
    for (size_t place = listed_below(filter, lowest);
         place < filter->word_count && filter->words[place] < lowest + 32; place++)
        listed |= 1U << (filter->words[place] - lowest);
    uint32_t below_end = UINT32_MAX >> (32 - smaller(32, filter->end - lowest));
    return filter->form == PASSING_NUMBERS ? listed : ~listed & below_end;
}

uint32_t filter_word(const bitmill_filter *filter, const struct row_block *block, size_t first) {
    if (!block->numbers)
        return passing_bits(filter, number_at(block, first));
    uint32_t word = 0;
    for (size_t i = 0; i < 32 && first + i < block->count; i++)
        word |= (passing_bits(filter, block->numbers[first + i]) & 1) << i;
    return word;
}

static void clear_bits_from(uint64_t end, uint64_t *words) {
    if (end % 64)
        words[end / 64] &= ((uint64_t)1 << end % 64) - 1;
}

/* Sets the bits of the numbers that pass, in zeroed words. */
static void write_mask(const bitmill_filter *filter, uint64_t *words) {
    if (filter->form == MASK) {
        memcpy(words, filter->words, filter->word_count * sizeof *words);
        return;
    }
    if (filter->form == FAILING_NUMBERS) {
        memset(words, 0xFF, divide_up(filter->end, 64) * sizeof *words);
        clear_bits_from(filter->end, words);
    }
    for (size_t i = 0; i < filter->word_count; i++)
        words[filter->words[i] / 64] ^= (uint64_t)1 << filter->words[i] % 64;
}

/* ---- Making a filter ---- */

/* Allocates a filter whose words are all zero. */
static bitmill_filter *new_filter(const bitmill_index *index, uint64_t end, size_t word_count,
                                  enum filter_form form, bitmill_error *error) {
    size_t bytes = sizeof(bitmill_filter) + word_count * sizeof(uint64_t);
    bitmill_filter *filter =
        allocate(error, bytes + index->device_count * sizeof *filter->on_devices, 1);
    if (filter)
        *filter =
            (bitmill_filter){index->lineage, end, .form = form, .word_count = word_count,
                             .on_devices = (struct cached_upload *)(filter->words + word_count)};
    return filter;
}

WITH_WIDE_VECTORS static size_t count_bits(const uint64_t *words, size_t count) {
    size_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += (size_t)__builtin_popcountll(words[i]);
    return bits;
}

static void keep_only_within(bitmill_filter *filter, const bitmill_filter *within,
                             bitmill_error *error) {
    uint64_t *others =
        allocate(error, divide_up(larger(within->end, filter->end), 64), sizeof *others);
    if (others)
        write_mask(within, others);
    for (size_t i = 0; others && i < divide_up(filter->end, 64); i++)
        filter->words[i] &= others[i];
    free(others);
}

static bitmill_filter *make_mask(const bitmill_filter_args *args, bitmill_error *error) {
    uint64_t end = args->mask ? args->count : args->index->facts.next_row;
    size_t words = divide_up(end, 64);
    bitmill_filter *filter = new_filter(args->index, end, words, MASK, error);
    if (!filter)
        return NULL;
    if (args->mask)
        memcpy(filter->words, args->mask, divide_up(end, 8));
    for (size_t i = 0; !args->mask && i < args->count; i++)
        filter->words[args->rows[i] / 64] |= (uint64_t)1 << args->rows[i] % 64;
    for (size_t i = 0; args->exclude && i < words; i++)
        filter->words[i] = ~filter->words[i];
    clear_bits_from(end, filter->words);
    if (args->within)
        keep_only_within(filter, args->within, error);
    filter->count = count_bits(filter->words, words);
    return filter;
}

/* A filter that was given as a list is stored as a list, if that is smaller than its mask. */
static bitmill_filter *make_filter(const bitmill_filter_args *args, bitmill_error *error) {
    bitmill_filter *mask = make_mask(args, error);
    if (!mask || args->mask || smaller(mask->count, mask->end - mask->count) >= mask->word_count)
        return mask;
    bool few_pass = mask->count < mask->word_count;
    bitmill_filter *list =
        new_filter(args->index, mask->end, few_pass ? mask->count : mask->end - mask->count,
                   few_pass ? PASSING_NUMBERS : FAILING_NUMBERS, error);
    for (size_t i = 0; list && i < list->word_count; i++)
        list->words[i] =
            next_in_mask(mask, i ? list->words[i - 1] + 1 : 0, few_pass ? 0 : UINT64_MAX);
    if (list)
        list->count = mask->count;
    free(mask);
    return list;
}

static bool validate_filter_args(const bitmill_filter_args *args, bitmill_error *error) {
    uint64_t next_row = args->index->facts.next_row;
    if (args->within && args->within->lineage != args->index->lineage)
        return REJECT(error, "within is a filter that was made for another index");
    if (args->mask && args->rows)
        return REJECT(error, "both rows and mask are set; set one");
    if (args->mask && args->count > next_row)
        return REJECT(error, "the mask has %zu bits; the index's numbers are below %" PRIu64,
                      args->count, next_row);
    if (!args->mask && !args->rows && args->count > 0)
        return REJECT(error, "rows is NULL, but count is not 0");
    for (size_t i = 0; !args->mask && i < args->count; i++)
        if (args->rows[i] >= next_row)
            return REJECT(error, "rows[%zu] is %" PRIu64 "; the index's numbers are below %" PRIu64,
                          i, args->rows[i], next_row);
    return true;
}

bitmill_status bitmill_filter_create(bitmill_context *context, const bitmill_filter_args *args,
                                     bitmill_filter **filter, const bitmill_call *call,
                                     bitmill_error *error) {
    struct job job;
    bitmill_filter_args own;
    bitmill_filter *made = NULL;
    if (index_job_begin_with(&job, context, call, &own, sizeof own, args) &&
        validate_handle(&job, filter, "filter") && validate_index(&job, own.index) &&
        validate_filter_args(&own, &job.error) && job_reach_host(&job) && job_progress(&job, 0, 1))
        made = make_filter(&own, &job.error);
    bitmill_status status = job_end(&job, error);
    if (status != BITMILL_OK)
        bitmill_filter_destroy(made);
    if (filter)
        *filter = status == BITMILL_OK ? made : NULL;
    return status;
}

void bitmill_filter_destroy(bitmill_filter *filter) {
    free(filter);
}

/* ---- Gathering the rows that pass ---- */

struct gathering {
    const bitmill_index *source;
    const bitmill_filter *filter;
    bool tiles;
    uint32_t *ordinals; /* room for all that pass */
    bitmill_index *rows;
};

static struct selection select_passing(const bitmill_filter *filter, const struct segment *segment,
                                       uint32_t *ordinals) {
    const struct row_block *block = &segment->block;
    uint64_t first = number_at(block, 0), last = number_at(block, block->count - 1);
    size_t count = 0, place = filter->form == MASK ? 0 : listed_below(filter, first);
    for (uint64_t number = next_passing(filter, first, &place); number <= last;
         number = next_passing(filter, number + 1, &place)) {
        size_t ordinal = rows_below(block, number);
        if (number_at(block, ordinal) == number && is_live(segment->mask, ordinal))
            ordinals[count++] = (uint32_t)ordinal;
    }
    return (struct selection){.count = count, .ordinals = ordinals};
}

/* The segments of each device stay in order, which is all that a search needs. */
static void gather_on_device(struct job *job, void *user) {
    const struct gathering *gathering = user;
    const bitmill_index *source = gathering->source;
    for (size_t i = 0; i < source->segment_count && job_poll(job); i++) {
        const struct segment *segment = &source->segments[i];
        if (!is_here(job, segment))
            continue;
        struct selection passing = select_passing(gathering->filter, segment, gathering->ordinals);
        if (passing.count > 0)
            index_append(job, gathering->rows,
                         join_selections(job, &source->facts.format, segment, &passing, 1, false));
    }
    if (gathering->tiles)
        place_segments(job, gathering->rows, SIZE_MAX, true);
}

bitmill_index *gather_filtered_rows(struct job *job, const bitmill_index *index,
                                    const bitmill_filter *filter, bool tiles) {
    struct gathering gathering = {index, filter, tiles};
    gathering.ordinals = allocate(&job->error, filter->count, sizeof *gathering.ordinals);
    gathering.rows = index_begin(job, &index->facts, index->max_device_bytes);
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    if (job_ok(job))
        for_each_device(job, index, gather_on_device, &gathering);
    job_leave_phase(job, outer);
    free(gathering.ordinals);
    return gathering.rows;
}

/* ---- Masks on a device ---- */

static void write_device_mask(const void *filter, void *to) {
    *(uint64_t *)to = ((const bitmill_filter *)filter)->end;
    write_mask(filter, (uint64_t *)to + 1);
}

struct view send_filters(struct job *job, const bitmill_filter *const *filters, size_t count,
                         uint32_t *starts) {
    struct upload *uploads = allocate(&job->error, count, sizeof *uploads);
    for (size_t i = 0; uploads && i < count; i++)
        uploads[i] = (struct upload){.cached = &filters[i]->on_devices[job->context->position],
                                     .bytes = device_mask_bytes(filters[i]),
                                     .write = write_device_mask,
                                     .source = filters[i]};
    struct view buffer = uploads ? job_upload_once(job, uploads, count) : (struct view){0};
    for (size_t i = 0; job_ok(job) && uploads && i < count; i++)
        starts[i] = (uint32_t)(uploads[i].offset / sizeof(uint64_t));
    free(uploads);
    return buffer;
}
