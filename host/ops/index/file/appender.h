/* Appends records to an index file, in bounded memory, and commits them. After the job's first
 * failure every function here does nothing. */
#ifndef FILE_APPENDER_H
#define FILE_APPENDER_H

#include "file_job.h"
#include "index/index.h"
#include "layout.h"
#include "runs.h"
#include "section.h"

struct appender {
    struct file_job *work;
    int descriptor;
    struct row_format format;
    struct file_header header; /* as it will be committed */
    size_t committed_bytes;

    /* The record under way. Its rows, their ids' starts, and all that follows those are written
     * side by side, so that one pass over the rows is enough. */
    struct record_head head;
    struct section data, id_starts, tail;
    struct runs runs;
    bool reports_progress; /* of the rows in the record; else their source must */
};

/* Starts an empty file with a header and the facts' own records. */
void appender_start_file(struct appender *appender, struct file_job *work, int descriptor,
                         const struct index_facts *facts);

/* Goes on from a file's last commit. The caller holds its lock. */
void appender_resume(struct appender *appender, struct file_job *work, int descriptor,
                     const struct file_header *header, const struct row_format *format);

void append_centre(struct appender *appender, const float *centre);
void append_removal(struct appender *appender, const struct runs *removed);

/* One record of `count` rows, which come by rising number in any number of calls to put_rows.
 * `ids`, if not NULL, stands in for the block's own. */
void begin_rows(struct appender *appender, size_t count);
void put_rows(struct appender *appender, const struct row_block *block, const char *const *ids);
void end_rows(struct appender *appender);

/* Commits, or if the job has failed takes back what was written. Either start needs it. */
void appender_finish(struct appender *appender);

#endif
