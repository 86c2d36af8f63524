/* The steps other than a search that `bench` can time: each of them makes an index. */
#include "os_files.h"
#include "os_memory.h"
#include "search_state.h"

#include <bitmill/index_file.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const timed_step_names[] = {"search", "create", "load", "add", NULL};

static size_t stored_bytes(const struct search_case *test) {
    return test->rows.rows * test->rows.row_bytes;
}

static void fail_on_file(struct trial *trial, const char *action) {
    trial->error.status = BITMILL_IO_FAILED;
    snprintf(trial->error.message, sizeof trial->error.message,
             "a temporary file could not be %s: %s; TMPDIR names its folder", action,
             strerror(errno));
}

struct file_name {
    char text[32];
};

static struct file_name name_of_file(const struct search_state *state) {
    struct file_name name;
    snprintf(name.text, sizeof name.text, "/dev/fd/%d", fileno(state->file));
    return name;
}

static void write_rows(struct trial *trial, const struct search_case *test) {
    FILE *file = test->state->file;
    size_t bytes = stored_bytes(test);
    if (fwrite(test->rows.input.host, 1, bytes, file) != bytes || fflush(file) != 0)
        fail_on_file(trial, "written");
}

static void save_index(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    struct file_name path = name_of_file(state);
    build_index(trial, test);
    if (!trial->error.status)
        bitmill_index_save(trial->workspace->context, state->index, path.text, NULL, &trial->error);
    bitmill_index_destroy(state->index);
    state->index = NULL;
}

/* The file has no name, so that no run leaves gigabytes behind. */
static void make_file(struct trial *trial, struct search_case *test) {
    int spool = os_open_temporary(OS_BRIEF);
    test->state->file = spool < 0 ? NULL : fdopen(spool, "w+b");
    if (!test->state->file) {
        fail_on_file(trial, "made");
        if (spool >= 0)
            os_close(spool);
    } else if (test->step == TIME_LOAD) {
        save_index(trial, test);
    } else {
        write_rows(trial, test);
    }
}

void prepare_step(struct trial *trial, struct search_case *test) {
    if (trial->error.status)
        return;
    if (test->step == TIME_ADD) {
        build_index(trial, test);
        trial->work = (double)test->history.rows_per_add;
        return;
    }
    make_file(trial, test);
    size_t live_rows = test->rows.rows;
    for (size_t row = 0; test->state->removed && row < test->rows.rows; row++)
        live_rows -= test->state->removed[row];
    trial->work = (double)(live_rows * least_row_bytes(&test->rows));
}

static void create_from_file(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    void *mapping = os_map_file(fileno(state->file), 0, stored_bytes(test), OS_MAP_PRIVATE);
    if (!mapping) {
        fail_on_file(trial, "mapped");
        return;
    }
    bitmill_index_args args = test->rows;
    args.input.host = state->mapping = mapping;
    bitmill_index_create(trial->workspace->context, &args, &state->made, NULL, &trial->error);
}

static void load_from_file(struct trial *trial, struct search_case *test) {
    struct file_name path = name_of_file(test->state);
    bitmill_index_load_args args = {.struct_size = sizeof args,
                                    .path = path.text,
                                    .max_device_bytes = test->rows.max_device_bytes,
                                    .may_stream = 1 /* as the command loads */};
    bitmill_index_load(trial->workspace->context, &args, &test->state->made, NULL, &trial->error);
}

static void undo_step(struct search_case *test) {
    struct search_state *state = test->state;
    bitmill_index_destroy(state->made);
    if (state->mapping)
        os_unmap(state->mapping, stored_bytes(test));
    state->made = NULL;
    state->mapping = NULL;
}

double take_step(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    undo_step(test);
    double start = wall_seconds();
    if (test->step == TIME_CREATE)
        create_from_file(trial, test);
    else if (test->step == TIME_LOAD)
        load_from_file(trial, test);
    else
        state->made =
            add_rows(trial, test, state->index, test->rows.rows - test->history.rows_per_add);
    return wall_seconds() - start;
}

void release_step(struct search_case *test) {
    undo_step(test);
    if (test->state->file)
        fclose(test->state->file);
}
