/* Copying a segment's rows from wherever they are. */
#include "segment.h"

#include "search/codings/bits.h"
#include "search/vectors/survey.h"
#include "side_job.h"

#include <stdlib.h>
#include <string.h>

void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to) {
    size_t mark = job_mark(job);
    struct view wanted = job_read(job, (bitmill_input){.host = selection.ordinals},
                                  span(0, selection.count * sizeof *selection.ordinals));
    struct raw_rows scales = {.view = segment->raw.scales, .pitch = sizeof(struct scale)};
    if (holds_vectors(format))
        gather_raw(job, segment->raw, row_bytes_of(format), wanted, selection.first, to);
    else
        extract_bits(job, format, &segment->tiled, wanted, selection.first, to);
    if (to.scales.buffer)
        gather_raw(job, scales, scales.pitch, wanted, selection.first,
                   (struct raw_rows){.view = to.scales, .count = to.count});
    job_release(job, mark);
}

static void copy_host_rows(const struct row_format *format, const struct row_block *block,
                           struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    unsigned mask = last_byte_mask(format);
    for (size_t i = 0; i < selection.count; i++) {
        size_t ordinal = selection.ordinals ? selection.ordinals[i] : selection.first + i;
        char *row = to + i * row_bytes;
        memcpy(row, block->rows + ordinal * block->pitch, row_bytes);
        row[row_bytes - 1] = (char)((unsigned char)row[row_bytes - 1] & mask);
    }
}

static void receive_rows(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format), mark = job_mark(job);
    struct raw_rows copy = {.view = job_scratch(job, selection.count * row_bytes),
                            .count = selection.count,
                            .pitch = row_bytes};
    copy_rows_on_device(job, format, segment, selection, copy);
    job_receive(job, copy.view, to, selection.count * row_bytes);
    job_release(job, mark);
}

void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    struct side_job side;
    struct job *there = job_move_to(job, segment->device, &side);
    size_t step = job_chunk(there, selection.count, row_bytes + sizeof *selection.ordinals);
    for (size_t done = 0; done < selection.count && job_poll(there); done += step) {
        struct selection part = {.first = selection.first + done,
                                 .count = smaller(step, selection.count - done),
                                 .ordinals = selection.ordinals ? selection.ordinals + done : NULL};
        if (segment->block.rows)
            copy_host_rows(format, &segment->block, part, to + done * row_bytes);
        else
            receive_rows(there, format, segment, part, to + done * row_bytes);
    }
    job_move_back(job, there);
}

struct host_vectors vectors_on_host(struct job *job, const struct row_format *format,
                                    const struct segment *segment, struct selection selection,
                                    void **copy) {
    if (segment->block.rows && !selection.ordinals)
        return some_vectors(block_vectors(format, &segment->block), selection.first,
                            selection.count);
    *copy = allocate(&job->error, selection.count, row_bytes_of(format));
    read_rows(job, format, segment, selection, *copy);
    return (struct host_vectors){
        .format = *format, .at = *copy, .count = selection.count, .pitch = row_bytes_of(format)};
}

void send_survey(struct job *job, const struct host_vectors *vectors, struct raw_rows *raw) {
    size_t step = vectors_between_polls(&vectors->format);
    struct scale *scales = NULL;
    if (raw->scales.buffer)
        scales = allocate(&job->error, vectors->count, sizeof *scales);
    for (size_t first = 0; first < vectors->count && job_poll(job); first += step) {
        struct host_vectors part =
            some_vectors(*vectors, first, smaller(step, vectors->count - first));
        if (scales)
            find_scales(&part, scales + first);
        if (!job->device->keeps_subnormals && !raw->has_tiny)
            raw->has_tiny = has_tiny_elements(&part);
    }
    if (scales)
        job_send(job, raw->scales, scales, vectors->count * sizeof *scales);
    free(scales);
}

void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    struct shared *owner = NULL;
    size_t count = segment->block.count;
    char *rows = share_memory(&job->error, count * row_bytes_of(format), &owner);
    read_rows(job, format, segment, (struct selection){.count = count}, rows);
    drop_host_rows(segment);
    segment->block.rows = rows;
    segment->block.pitch = row_bytes_of(format);
    segment->rows_owner = owner;
}
