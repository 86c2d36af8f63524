#include "lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

bool lines_open(struct lines *lines, struct input *input) {
    *lines = (struct lines){input, .buffer = calloc(LINE_BUFFER_BYTES + 1, 1)};
    /* zlib must see the first bytes, which were taken to tell the format. */
    if (!input_make_seekable(input))
        return false;
    int descriptor = lseek(input->descriptor, 0, SEEK_SET) == 0 ? dup(input->descriptor) : -1;
    lines->file = gzdopen(descriptor, "rb");
    if (!lines->file && descriptor >= 0)
        close(descriptor);
    return (lines->file && lines->buffer) ||
           input_fail(input, "cannot be read: %s", strerror(errno));
}

void lines_close(struct lines *lines) {
    if (lines->file)
        gzclose(lines->file);
    free(lines->buffer);
}

static bool refill(struct lines *lines) {
    size_t kept = lines->end - lines->start;
    if (kept == LINE_BUFFER_BYTES)
        return input_fail(lines->input, "line %zu is longer than %zu bytes", lines->number + 1,
                          LINE_BUFFER_BYTES - 1);
    memmove(lines->buffer, lines->buffer + lines->start, kept);
    int got = gzread(lines->file, lines->buffer + kept, (unsigned)(LINE_BUFFER_BYTES - kept));
    lines->start = 0;
    lines->end = kept + (size_t)(got > 0 ? got : 0);
    lines->buffer[lines->end] = '\0';
    lines->at_end = got <= 0;
    int code = Z_OK;
    gzerror(lines->file, &code);
    if (got > 0 || code == Z_OK)
        return true;
    if (code == Z_ERRNO || code == Z_MEM_ERROR)
        return input_fail(lines->input, "cannot be read: %s", strerror(errno));
    return input_fail(lines->input, "the gzip data is %s after line %zu",
                      code == Z_BUF_ERROR ? "truncated" : "damaged somewhere", lines->number);
}

char *lines_next(struct lines *lines) {
    while (input_ok(lines->input)) {
        char *line = lines->buffer + lines->start;
        if (lines->after_return && lines->start < lines->end) {
            lines->start += *line == '\n';
            lines->after_return = false;
            continue;
        }
        size_t length = strcspn(line, "\r\n"), left = lines->end - lines->start;
        if (length == left && !lines->at_end) {
            refill(lines);
        } else if (left == 0) {
            break;
        } else if (length < left && line[length] == '\0') {
            input_fail(lines->input,
                       "line %zu holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 "
                       "text or as an uncompressed .npy",
                       lines->number + 1);
        } else {
            lines->after_return = line[length] == '\r';
            line[length] = '\0';
            lines->start += smaller(length + 1, left);
            lines->number++;
            return line;
        }
    }
    return NULL;
}
