#include "temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail(struct input *input) {
    return input_fail(input, "cannot be copied to a temporary file in %.100s: %s; see TMPDIR",
                      temporary_folder(), strerror(errno));
}

static bool has_room(struct input *input, size_t bytes) {
    struct statvfs status;
    if (statvfs(temporary_folder(), &status) != 0)
        return fail(input);
    size_t room = size_product(status.f_bavail, status.f_frsize);
    return bytes <= room || status.f_blocks == 0 || /* a file system that states no size */
           input_fail(input,
                      "needs a temporary file of %zu MiB, but %.100s has %zu MiB free; see TMPDIR",
                      divide_up(bytes, MIB), temporary_folder(), room / MIB);
}

int temporary_open(struct input *input, size_t bytes) {
    if (!has_room(input, bytes))
        return -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bitmill-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        fail(input);
    else
        unlink(path);
    return descriptor;
}

bool temporary_write(struct input *input, int descriptor, const void *from, size_t bytes,
                     size_t position) {
    for (size_t done = 0; done < bytes;) {
        ssize_t put =
            pwrite(descriptor, (const char *)from + done, bytes - done, (off_t)(position + done));
        if (put < 0 && errno != EINTR)
            return fail(input);
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool input_make_seekable(struct input *input) {
    return input_make_seekable_up_to(input, UNKNOWN_SIZE);
}

bool input_make_seekable_up_to(struct input *input, size_t expected) {
    if (input->size != UNKNOWN_SIZE)
        return true;
    size_t start = input->position, end = size_sum(size_sum(start, expected), 1);
    char buffer[64 * KIB];
    size_t got = input_read(input, buffer, smaller(end - start, sizeof buffer));
    bool may_be_as_expected = expected != UNKNOWN_SIZE && got == sizeof buffer;
    int copy = temporary_open(input, may_be_as_expected ? expected : 0);
    if (copy < 0)
        return false;
    /* What was read before becomes a hole, so that positions keep their meaning. */
    while (got > 0 && temporary_write(input, copy, buffer, got, input->position - got))
        got = input_read(input, buffer, smaller(end - input->position, sizeof buffer));
    input_replace(input, copy, input->position);
    return input_skip(input, start) && input_ok(input);
}
