/* A change to an index file in place, under its lock. */
#ifndef FILE_UPDATE_H
#define FILE_UPDATE_H

#include "appender.h"
#include "snapshot.h"

struct update {
    struct file_job *work;
    int descriptor;
    bitmill_index_file *file; /* as it was before */
    bool is_appending;
    struct appender appender;
};

/* Waits for its turn, and reads the file. Always pair it with update_end. */
bool update_begin(struct update *update, struct file_job *work, bool skip_checksum);

/* For a change that has passed its checks, and is not empty. */
struct appender *update_appender(struct update *update);

/* Commits what was appended, unless the job has failed, and compacts the file if that is due. */
void update_end(struct update *update);

#endif
