#include "saved_files.h"

#include "os_files.h"
#include "os_threads.h"

#include <stdlib.h>

void saved_file_free(struct saved_file *entry) {
    if (entry)
        free(entry->path);
    free(entry);
}

static void drop_entry(struct saved_file **link) {
    struct saved_file *entry = *link;
    *link = entry->next;
    saved_file_free(entry);
}

static void destroy_saved_files(struct shared *shared) {
    struct saved_files *files = (struct saved_files *)shared;
    while (files->first)
        drop_entry(&files->first);
    os_mutex_destroy(&files->mutex);
    free(files);
}

/* `saved_files` is set after the index was made, when other threads may share it, so it is
 * atomic. */
struct saved_files *saved_files_of(struct job *job, const bitmill_index *index) {
    struct saved_files *files = index->saved_files ? NULL : allocate(&job->error, 1, sizeof *files);
    if (files) {
        struct shared *none = NULL;
        shared_init(&files->shared, destroy_saved_files);
        os_mutex_init(&files->mutex);
        if (!atomic_compare_exchange_strong(&((bitmill_index *)index)->saved_files, &none,
                                            &files->shared))
            shared_release(&files->shared);
    }
    return (struct saved_files *)atomic_load(&((bitmill_index *)index)->saved_files);
}

void saved_files_add(struct saved_files *files, struct saved_file *entry) {
    os_mutex_lock(&files->mutex);
    for (struct saved_file **link = &files->first; *link;) {
        if (!strcmp((*link)->path, entry->path) || !os_exists((*link)->path))
            drop_entry(link);
        else
            link = &(*link)->next;
    }
    entry->next = files->first;
    files->first = entry;
    os_mutex_unlock(&files->mutex);
}
