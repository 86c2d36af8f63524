/* Writes outputs so that a file appears only once it is complete, and never replaces an input. */
#include "output.h"

#include "console.h"
#include "format.h"
#include "os_destination.h"
#include "watched_inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How an open output's bytes reach their destination. */
static struct destination {
    enum {
        UNUSED,
        DIRECT,    /* straight to a stream */
        SPOOLED,   /* to a stream, once the output is complete */
        RENAMED,   /* to a new file, which is then renamed to the path */
        REWRITTEN, /* into the old file once complete, if it cannot be replaced */
    } way;
    struct new_file file; /* the file being written; a spool file has no folder */
    int stream;
    bool exists;
    bool holds_array; /* a writer has been started */
    struct writer_fault fault;
    struct os_status status; /* of the existing file, or else of its folder */
} destinations[MOST_OUTPUTS];

static struct os_status *inputs;
static size_t input_count;

static const char *name_of(const char *path) {
    return path ? path : "standard output";
}

static _Noreturn void cannot_write(const char *path) {
    if (os_pipe_is_broken()) /* the reader closed the pipe, as `head` does */
        exit_program(EXIT_USAGE);
    quit(EXIT_USAGE, "%s: cannot be written: %s", name_of(path), strerror(errno));
}

static void protect(const struct os_status *input) {
    if (input->kind != OS_REGULAR)
        return;
    struct os_status *grown = realloc(inputs, (input_count + 1) * sizeof *inputs);
    if (!grown)
        quit(EXIT_USAGE, "the inputs do not fit in this machine's memory");
    inputs = grown;
    inputs[input_count++] = *input;
}

void output_protect(int descriptor) {
    struct os_status input;
    if (os_status_of(descriptor, &input))
        protect(&input);
}

void output_protect_path(const char *path) {
    struct os_status input;
    if (!strcmp(path, "-"))
        output_protect(OS_STANDARD_INPUT);
    else if (os_status_at(path, &input))
        protect(&input);
}

static bool collide(const struct destination *a, const struct destination *b) {
    if (a == b || b->way == UNUSED || !os_is_same_file(&a->status, &b->status))
        return false;
    if (a->exists)
        return a->status.kind != OS_CHARACTER_DEVICE; /* /dev/null can be shared */
    return new_files_share_a_name(&a->file, &b->file);
}

static void refuse_collisions(const struct destination *destination, const char *path) {
    for (size_t i = 0; i < input_count; i++)
        if (os_is_same_file(&inputs[i], &destination->status))
            quit(EXIT_USAGE, "%s: is also an input; write to another file", name_of(path));
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (collide(destination, &destinations[i]))
            quit(EXIT_USAGE, "%s: is named for two outputs; give each its own file", name_of(path));
}

/* Plain text with one of these extensions would fail later, in the program that reads it. */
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

static void start_spool(struct destination *destination, const char *path) {
    destination->file.descriptor = os_open_temporary(OS_BRIEF);
    if (destination->file.descriptor < 0)
        quit(EXIT_USAGE, "%s: cannot be prepared under TMPDIR: %s", path, strerror(errno));
}

void output_refuse_closed_descriptor(const char *path) {
    if (names_missing_descriptor(path)) {
        errno = EBADF;
        cannot_write(path);
    }
}

static void start_stream(struct destination *destination, const char *path) {
    destination->stream = open_stream(path);
    if (destination->stream < 0 || !os_status_of(destination->stream, &destination->status))
        cannot_write(path);
    destination->exists = true;
    /* The headers of these formats hold a length that may be known only at the end. */
    enum writer_format format = writer_format_for(path);
    destination->way = format == AS_NPY || format == AS_BIN ? SPOOLED : DIRECT;
    if (destination->way == SPOOLED)
        start_spool(destination, path);
}

/* An index file may hold the only copy of its rows, so it is never replaced, whatever its name. */
static void refuse_index(const struct destination *destination, const char *path) {
    if (format_named(path) == FORMAT_INDEX)
        quit(EXIT_USAGE,
             "%s: is the name of an index, but this output is not an index; see bitmill index "
             "create",
             path);
    if (!destination->exists || destination->status.kind != OS_REGULAR)
        return;
    struct input old;
    bool is_index = input_open(&old, path) && format_of(&old) == FORMAT_INDEX;
    input_close(&old);
    if (is_index)
        quit(EXIT_USAGE, "%s: is an index, which this output would replace; write to another file",
             path);
}

static void start_file(struct destination *destination, const char *path) {
    destination->exists = os_status_at(path, &destination->status);
    if (destination->exists && destination->status.kind == OS_FOLDER) {
        errno = EISDIR;
        cannot_write(path);
    }
    if (destination->exists && !os_may_write(path))
        cannot_write(path);
    bool is_created = new_file_create(&destination->file, path);
    bool folder_is_closed = !is_created && (errno == EACCES || errno == EPERM || errno == EROFS);
    if (!is_created && !(destination->exists && folder_is_closed))
        cannot_write(path);
    destination->way = is_created && destination->file.keeps_group ? RENAMED : REWRITTEN;
    if (!is_created)
        start_spool(destination, path);
    if (!destination->exists)
        os_status_of(destination->file.folder, &destination->status);
}

struct output output_open(const char *path) {
    struct destination *destination = destinations;
    while (destination->way != UNUSED)
        destination++;
    *destination = (struct destination){.way = DIRECT, .file = NO_NEW_FILE, .stream = -1};
    if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
        destination->exists = os_status_of(OS_STANDARD_OUTPUT, &destination->status);
        refuse_collisions(destination, NULL);
        return (struct output){.file = stdout, .destination = destination};
    }
    refuse_unwritten_format(path);
    output_refuse_closed_descriptor(path);
    (is_stream(path) ? start_stream : start_file)(destination, path);
    refuse_collisions(destination, path);
    refuse_index(destination, path);

    /* Some file systems report a failure only on close, so the stream gets its own descriptor. */
    int written_to =
        destination->way == DIRECT ? destination->stream : destination->file.descriptor;
    FILE *file = os_writing_stream(written_to);
    if (!file)
        cannot_write(path);
    return (struct output){.path = path, .file = file, .destination = destination};
}

void output_check(const struct output *output) {
    if (output->destination && *output->destination->fault.text)
        quit(EXIT_USAGE, "%s: this format %s; write a .npy file", output->path,
             output->destination->fault.text);
    if (ferror(output->file))
        cannot_write(output->path);
}

void output_flush(const struct output *output) {
    fflush(output->file);
    output_check(output);
}

static void finish_writing(const struct output *output) {
    const struct destination *destination = output->destination;
    if (!destination->holds_array && writer_format_for(output->path) >= AS_VECS)
        quit(EXIT_USAGE, "%s: is the name of an array, but this output is text", output->path);
    output_flush(output);
    if (output->path && fclose(output->file) != 0)
        cannot_write(output->path);
    if (destination->way == SPOOLED &&
        !send_spool(destination->file.descriptor, destination->stream))
        cannot_write(output->path);
}

static void put_in_place(const struct output *output) {
    struct destination *destination = output->destination;
    if (destination->way == RENAMED && !new_file_rename(&destination->file)) {
        /* Renaming fails over a mount point, and over another user's file in a sticky folder. */
        if (!destination->exists || (errno != EBUSY && errno != EPERM))
            cannot_write(output->path);
        destination->way = REWRITTEN;
    }
    if (destination->way == REWRITTEN && !rewrite_file(destination->file.descriptor, output->path))
        cannot_write(output->path);
}

static void release(struct output *output) {
    struct destination *destination = output->destination;
    if (destination->way == RENAMED && destination->exists && destination->status.links > 1)
        note("%s: " HARD_LINKS_KEEP_THE_OLD, output->path);
    new_file_close(&destination->file);
    if (destination->stream >= 0)
        os_close(destination->stream);
    destination->way = UNUSED;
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
        writer_start(output->file, output->path, type, shape, &output->destination->fault);
    output->destination->holds_array = true;
    output_check(output);
    if (writer.format != AS_TEXT && output->destination->status.kind == OS_CHARACTER_DEVICE &&
        os_is_terminal(output->destination->stream))
        quit(EXIT_USAGE, "%s: is a terminal, and this format is not text", output->path);
    return writer;
}

void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data) {
    struct writer writer = output_writer(output, type, shape);
    writer_append(&writer, data, shape_count(shape));
    output_commit(output);
}
