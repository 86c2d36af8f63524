#include "output.h"

#include "console.h"
#include "format.h"
#include "os_destination.h"
#include "watched_inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How an open output's bytes reach their place. */
static struct route {
    enum {
        UNUSED,
        DIRECT,    /* to a stream, as they come */
        SPOOLED,   /* to a stream, once they are complete */
        RENAMED,   /* as a new file, which takes the path's place */
        REWRITTEN, /* into the old file, once they are complete, where no new one can stand in */
    } way;
    struct new_file file; /* what is written to: a spool is one without a folder */
    int stream;
    bool exists;
    bool holds_array; /* a writer has been started */
    struct writer_fault fault;
    struct os_status place; /* what the path led to, or else its folder */
} routes[MOST_OUTPUTS];

static struct os_status *inputs;
static size_t input_count;

static const char *name_of(const char *path) {
    return path ? path : "standard output";
}

static _Noreturn void cannot_write(const char *path) {
    if (os_pipe_is_broken()) /* it has seen enough, as `head` does: nothing to complain of */
        leave(EXIT_USAGE);
    quit(EXIT_USAGE, "%s: cannot be written: %s", name_of(path), strerror(errno));
}

static void spare(const struct os_status *input) {
    if (input->kind != OS_REGULAR)
        return;
    struct os_status *grown = realloc(inputs, (input_count + 1) * sizeof *inputs);
    if (!grown)
        quit(EXIT_USAGE, "the inputs do not fit in this machine's memory");
    inputs = grown;
    inputs[input_count++] = *input;
}

void output_spare(int descriptor) {
    struct os_status input;
    if (os_status_of(descriptor, &input))
        spare(&input);
}

void output_spare_path(const char *path) {
    struct os_status input;
    if (!strcmp(path, "-"))
        output_spare(OS_STANDARD_INPUT);
    else if (os_status_at(path, &input))
        spare(&input);
}

static bool collide(const struct route *a, const struct route *b) {
    if (a == b || b->way == UNUSED || !os_is_same_file(&a->place, &b->place))
        return false;
    if (a->exists)
        return a->place.kind != OS_CHARACTER_DEVICE; /* as /dev/null is */
    return new_files_share_a_name(&a->file, &b->file);
}

static void refuse_collisions(const struct route *route, const char *path) {
    for (size_t i = 0; i < input_count; i++)
        if (os_is_same_file(&inputs[i], &route->place))
            quit(EXIT_USAGE, "%s: is also an input; write to another file", name_of(path));
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (collide(route, &routes[i]))
            quit(EXIT_USAGE, "%s: is named for two outputs; give each its own file", name_of(path));
}

/* Under such a name, plain text would only fail later, in the program that reads it. */
static void refuse_unwritten_format(const char *path) {
    static const char *const formats[] = {
        ".npz",   ".gz",      ".bz2",         ".xz",     ".zst",  ".zip",  ".xlsx",
        ".xls",   ".ods",     ".mat",         ".h5",     ".hdf5", ".pt",   ".parquet",
        ".arrow", ".feather", ".safetensors", ".f16bin", ".fpb",  ".faiss"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i]))
            quit(
                EXIT_USAGE,
                "%s: bitmill writes no %s files; arrays go to .npy, and text to .csv, .tsv or .txt",
                path, formats[i]);
}

static void start_spool(struct route *route, const char *path) {
    route->file.descriptor = os_open_temporary(OS_BRIEF);
    if (route->file.descriptor < 0)
        quit(EXIT_USAGE, "%s: cannot be prepared under TMPDIR: %s", path, strerror(errno));
}

void output_refuse_closed_descriptor(const char *path) {
    if (names_missing_descriptor(path)) {
        errno = EBADF;
        cannot_write(path);
    }
}

static void start_stream(struct route *route, const char *path) {
    route->stream = open_stream(path);
    if (route->stream < 0 || !os_status_of(route->stream, &route->place))
        cannot_write(path);
    route->exists = true;
    /* Its header holds a length that may be known only at the end. */
    enum writer_format format = writer_format_for(path);
    route->way = format == AS_NPY || format == AS_BIN ? SPOOLED : DIRECT;
    if (route->way == SPOOLED)
        start_spool(route, path);
}

/* Whatever it is called, an index may hold the only copy of its rows. */
static void refuse_index(const struct route *route, const char *path) {
    if (format_named(path) == FORMAT_INDEX)
        quit(EXIT_USAGE,
             "%s: is the name of an index, and this output is none; see bitmill index create",
             path);
    if (!route->exists || route->place.kind != OS_REGULAR)
        return;
    struct input old;
    bool is_index = input_open(&old, path) && format_of(&old) == FORMAT_INDEX;
    input_close(&old);
    if (is_index)
        quit(EXIT_USAGE, "%s: is an index, which this output would replace; write to another file",
             path);
}

static void start_file(struct route *route, const char *path) {
    route->exists = os_status_at(path, &route->place);
    if (route->exists && route->place.kind == OS_FOLDER) {
        errno = EISDIR;
        cannot_write(path);
    }
    if (route->exists && !os_may_write(path))
        cannot_write(path);
    bool is_created = new_file_create(&route->file, path);
    bool folder_is_closed = !is_created && (errno == EACCES || errno == EPERM || errno == EROFS);
    if (!is_created && !(route->exists && folder_is_closed))
        cannot_write(path);
    route->way = is_created && route->file.keeps_group ? RENAMED : REWRITTEN;
    if (!is_created)
        start_spool(route, path);
    if (!route->exists)
        os_status_of(route->file.folder, &route->place);
}

struct output output_open(const char *path) {
    struct route *route = routes;
    while (route->way != UNUSED)
        route++;
    *route = (struct route){.way = DIRECT, .file = NO_NEW_FILE, .stream = -1};
    if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
        route->exists = os_status_of(OS_STANDARD_OUTPUT, &route->place);
        refuse_collisions(route, NULL);
        return (struct output){.file = stdout, .route = route};
    }
    refuse_unwritten_format(path);
    output_refuse_closed_descriptor(path);
    (is_stream(path) ? start_stream : start_file)(route, path);
    refuse_collisions(route, path);
    refuse_index(route, path);

    /* Some file systems report a failure only when a descriptor is closed, hence one of its own. */
    int written_to = route->way == DIRECT ? route->stream : route->file.descriptor;
    FILE *file = os_writing_stream(written_to);
    if (!file)
        cannot_write(path);
    return (struct output){.path = path, .file = file, .route = route};
}

void output_check(const struct output *output) {
    if (output->route && *output->route->fault.text)
        quit(EXIT_USAGE, "%s: this format %s; write a .npy file", output->path,
             output->route->fault.text);
    if (ferror(output->file))
        cannot_write(output->path);
}

void output_flush(const struct output *output) {
    fflush(output->file);
    output_check(output);
}

static void finish_writing(const struct output *output) {
    const struct route *route = output->route;
    if (!route->holds_array && writer_format_for(output->path) >= AS_VECS)
        quit(EXIT_USAGE, "%s: is the name of an array, but this output is text", output->path);
    output_flush(output);
    if (output->path && fclose(output->file) != 0)
        cannot_write(output->path);
    if (route->way == SPOOLED && !send_spool(route->file.descriptor, route->stream))
        cannot_write(output->path);
}

static void put_in_place(const struct output *output) {
    struct route *route = output->route;
    if (route->way == RENAMED && !new_file_rename(&route->file)) {
        /* A file that is mounted by itself, or is another's in a sticky folder, keeps its name. */
        if (!route->exists || (errno != EBUSY && errno != EPERM))
            cannot_write(output->path);
        route->way = REWRITTEN;
    }
    if (route->way == REWRITTEN && !rewrite_file(route->file.descriptor, output->path))
        cannot_write(output->path);
}

static void release(struct output *output) {
    struct route *route = output->route;
    if (route->way == RENAMED && route->exists && route->place.links > 1)
        note("%s: " HARD_LINKS_KEEP_THE_OLD, output->path);
    new_file_close(&route->file);
    if (route->stream >= 0)
        os_close(route->stream);
    route->way = UNUSED;
    output->file = NULL;
}

void output_commit_all(struct output *const *outputs, size_t count) {
    refuse_changed_inputs();
    for (size_t i = 0; i < count; i++)
        if (outputs[i]->file)
            finish_writing(outputs[i]);
    os_begin_uninterrupted();
    for (size_t i = 0; i < count; i++)
        if (outputs[i]->file)
            put_in_place(outputs[i]);
    os_end_uninterrupted();
    for (size_t i = 0; i < count; i++)
        if (outputs[i]->file)
            release(outputs[i]);
}

void output_commit(struct output *output) {
    output_commit_all(&output, 1);
}

struct writer output_writer(const struct output *output, struct element_type type,
                            const struct shape *shape) {
    struct writer writer =
        writer_start(output->file, output->path, type, shape, &output->route->fault);
    output->route->holds_array = true;
    output_check(output);
    if (writer.format != AS_TEXT && output->route->place.kind == OS_CHARACTER_DEVICE &&
        os_is_terminal(output->route->stream))
        quit(EXIT_USAGE, "%s: is a terminal, and this format is no text", output->path);
    return writer;
}

void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data) {
    struct writer writer = output_writer(output, type, shape);
    writer_append(&writer, data, shape_count(shape));
    output_commit(output);
}
