/* Creates temporary files, and copies a pipe into one to make it seekable. */
#include "temporary.h"

#include "os_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool fail(struct input *input) {
    return input_fail(input, "cannot be copied to a temporary file in %.100s: %s; see TMPDIR",
                      os_temporary_folder(OS_BRIEF), strerror(errno));
}

static bool has_room(struct input *input, size_t bytes) {
    size_t room = 0;
    if (!os_free_bytes(os_temporary_folder(OS_BRIEF), &room))
        return fail(input);
    return bytes <= room ||
           input_fail(input,
                      "needs a temporary file of %zu MiB, but %.100s has %zu MiB free; see TMPDIR",
                      divide_up(bytes, MIB), os_temporary_folder(OS_BRIEF), room / MIB);
}

int temporary_open(struct input *input, size_t bytes) {
    if (!has_room(input, bytes))
        return -1;
    int descriptor = os_open_temporary(OS_BRIEF);
    if (descriptor < 0)
        fail(input);
    return descriptor;
}

bool temporary_write(struct input *input, int descriptor, const void *from, size_t bytes,
                     size_t position) {
    return os_write_at(descriptor, from, bytes, position) || fail(input);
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
    /* The bytes that were already read become a hole in the copy, so that positions stay the
     * same. */
    while (got > 0 && temporary_write(input, copy, buffer, got, input->position - got))
        got = input_read(input, buffer, smaller(end - input->position, sizeof buffer));
    input_replace(input, copy, input->position);
    return input_skip(input, start) && input_ok(input);
}
