#include "output.h"

#include "console.h"
#include "input.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct pending {
    volatile sig_atomic_t exists;
    char temporary[PATH_MAX + 32], target[PATH_MAX];
} pendings[4];

static struct stat inputs[16];
static size_t input_count;

static void remove_temporaries(void) {
    for (size_t i = 0; i < COUNT_OF(pendings); i++)
        if (pendings[i].exists)
            unlink(pendings[i].temporary);
}

static void on_signal(int number) {
    remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

static void arm_cleanup(void) {
    static bool armed;
    if (armed)
        return;
    armed = true;
    atexit(remove_temporaries);
    const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGBUS};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], on_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
}

static _Noreturn void cannot_write(const char *path) {
    if (errno == EPIPE) /* the reader has seen enough, as `head` does: nothing to complain of */
        leave(EXIT_USAGE);
    quit(EXIT_USAGE, "%s: cannot be written: %s", path ? path : "standard output", strerror(errno));
}

void output_spare(int descriptor) {
    if (input_count < COUNT_OF(inputs) && fstat(descriptor, &inputs[input_count]) == 0)
        input_count += S_ISREG(inputs[input_count].st_mode);
}

void output_spare_path(const char *path) {
    if (!strcmp(path, "-"))
        output_spare(STDIN_FILENO);
    else if (input_count < COUNT_OF(inputs) && stat(path, &inputs[input_count]) == 0)
        input_count += S_ISREG(inputs[input_count].st_mode);
}

/* By identity, not by name: links and redirections lead to the same file too. */
static void refuse_input(const char *name, const struct stat *output) {
    for (size_t i = 0; i < input_count; i++)
        if (inputs[i].st_dev == output->st_dev && inputs[i].st_ino == output->st_ino)
            quit(EXIT_USAGE, "%s: is also an input; write to another file", name);
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* As realpath, for a file that does not exist yet. */
static bool resolve_new(const char *path, char resolved[PATH_MAX]) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    if (!realpath(folder, resolved))
        return false;
    size_t used = strlen(resolved), room = PATH_MAX - used;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(resolved + used, room, "/%s", path + folder_length(path)) < room;
}

static struct output open_temporary(const char *path, const struct stat *existing) {
    struct pending *pending = pendings;
    while (pending->exists)
        pending++;
    /* Following a link keeps it a link. */
    if (existing ? access(path, W_OK) != 0 || !realpath(path, pending->target)
                 : !resolve_new(path, pending->target))
        cannot_write(path);
    for (const struct pending *other = pendings; other < pendings + COUNT_OF(pendings); other++)
        if (other->exists && !strcmp(other->target, pending->target))
            quit(EXIT_USAGE, "%s: is named for two outputs; give each its own file", path);
    snprintf(pending->temporary, sizeof pending->temporary, "%.*s.bitmill-XXXXXX",
             folder_length(pending->target), pending->target);
    arm_cleanup();
    pending->exists = true; /* before it does, so that no signal can fall in between */
    int descriptor = mkstemp(pending->temporary);
    if (descriptor < 0)
        cannot_write(path);
    fchmod(descriptor, existing ? existing->st_mode & 0777 : default_mode());
    return (struct output){path, fdopen(descriptor, "wb"), pending};
}

/* Under such a name, plain text would only fail later, in the program that reads it. */
static void refuse_unwritten_format(const char *path) {
    static const char *const formats[] = {".npz", ".gz",   ".bz2", ".xz",     ".zst",
                                          ".zip", ".xlsx", ".xls", ".ods",    ".mat",
                                          ".h5",  ".hdf5", ".pt",  ".parquet"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i]))
            quit(
                EXIT_USAGE,
                "%s: bitmill writes no %s files; arrays go to .npy, and text to .csv, .tsv or .txt",
                path, formats[i]);
}

struct output output_open(const char *path) {
    struct stat status;
    if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
        if (fstat(STDOUT_FILENO, &status) == 0)
            refuse_input("standard output", &status);
        return (struct output){.file = stdout};
    }
    refuse_unwritten_format(path);
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        cannot_write(path);
    if (exists)
        refuse_input(path, &status);
    struct output output = exists && !S_ISREG(status.st_mode)
                               ? (struct output){.path = path, .file = fopen(path, "wb")}
                               : open_temporary(path, exists ? &status : NULL);
    if (!output.file)
        cannot_write(path);
    return output;
}

void output_check(const struct output *output) {
    if (ferror(output->file))
        cannot_write(output->path);
}

void output_flush(const struct output *output) {
    fflush(output->file);
    output_check(output);
}

void output_commit(struct output *output) {
    output_flush(output);
    struct pending *pending = output->pending;
    if ((output->path && fclose(output->file) != 0) ||
        (pending && rename(pending->temporary, pending->target) != 0))
        cannot_write(output->path);
    if (pending)
        pending->exists = false;
    output->file = NULL;
}

void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data) {
    struct writer writer = output_writer(output, type, shape);
    writer_append(&writer, data, shape_count(shape));
    output_commit(output);
}
