#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static void say(const struct input *input, char *line, const char *format, va_list arguments) {
    const size_t size = sizeof input->diagnosis.error;
    size_t used = strlen(line);
    snprintf(line + used, size - used, "%.300s%s", used ? "" : input->name, used ? "; " : ": ");
    used = strlen(line);
    vsnprintf(line + used, size - used, format, arguments);
}

bool input_fail(struct input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (input_ok(input))
        say(input, input->diagnosis.error, format, arguments);
    va_end(arguments);
    return false;
}

void input_note(struct input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(input, input->diagnosis.note, format, arguments);
    va_end(arguments);
}

static size_t read_fully(struct input *input, unsigned char *to, size_t bytes) {
    size_t done = 0;
    while (done < bytes) {
        ssize_t got = read(input->descriptor, to + done, smaller(bytes - done, GIB));
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            input_fail(input, "cannot be read: %s", strerror(errno));
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

bool input_open(struct input *input, const char *path) {
    bool standard = !strcmp(path, "-");
    *input = (struct input){
        .name = standard ? "standard input" : path, .is_standard = standard, .size = UNKNOWN_SIZE};
    input->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return input_fail(input, "cannot be opened: %s", strerror(errno));
    /* Files under /proc claim to be empty, and a redirected file may be partly read already. */
    if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(input->descriptor, 0, SEEK_CUR) == 0)
        input->size = (size_t)status.st_size;
    input->head_bytes = read_fully(input, input->head, sizeof input->head);
    return input_ok(input);
}

void input_close(struct input *input) {
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

bool input_starts_with(const struct input *input, const char *magic) {
    return input->head_bytes >= strlen(magic) && !memcmp(input->head, magic, strlen(magic));
}

size_t input_read(struct input *input, void *to, size_t bytes) {
    size_t done = 0;
    if (input->position < input->head_bytes) {
        done = smaller(bytes, input->head_bytes - input->position);
        memcpy(to, input->head + input->position, done);
    }
    if (input->head_bytes == sizeof input->head)
        done += read_fully(input, (unsigned char *)to + done, bytes - done);
    input->position += done;
    return done;
}

/* Refuses what is no text as soon as it shows, before the rest is read. */
static void screen_text(struct input *input, const char *piece, size_t bytes, size_t *line_bytes) {
    if (strlen(piece) < bytes)
        input_fail(input, "holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text");
    if (*line_bytes + strcspn(piece, "\r\n") > LONGEST_LINE)
        input_fail(input, "has a line of more than %zu MiB, which is the limit",
                   LONGEST_LINE / MIB);
    size_t last_line = bytes;
    while (last_line > 0 && piece[last_line - 1] != '\n' && piece[last_line - 1] != '\r')
        last_line--;
    *line_bytes = (last_line ? 0 : *line_bytes) + bytes - last_line;
}

static char *read_rest(struct input *input, size_t *bytes, bool as_text) {
    char *contents = NULL;
    const size_t piece = 64 * KIB;
    size_t capacity = 0, line_bytes = 0, got = piece;
    for (*bytes = 0; got == piece && input_ok(input); *bytes += got) {
        if (*bytes + piece > capacity) {
            capacity = *bytes + *bytes / 4 + piece;
            char *grown = realloc(contents, capacity + 1);
            if (!grown) {
                input_fail(input, "does not fit in memory");
                break;
            }
            contents = grown;
        }
        got = input_read(input, contents + *bytes, piece);
        contents[*bytes + got] = '\0';
        if (as_text)
            screen_text(input, contents + *bytes, got, &line_bytes);
    }
    if (input_ok(input))
        return contents;
    free(contents);
    return NULL;
}

char *input_read_rest(struct input *input, size_t *bytes) {
    return read_rest(input, bytes, false);
}

char *input_read_text(struct input *input, size_t *bytes) {
    if (input_starts_with(input, "PK\x03\x04"))
        input_fail(input, "is a zip archive, as .npz and .xlsx files are, not text");
    if (input_starts_with(input, "\x1F\x8B"))
        input_fail(input, "is compressed with gzip; unpack it, or pipe it in through zcat");
    if (input_starts_with(input, BYTE_ORDER_MARK))
        input_read(input, (char[3]){0}, 3);
    return read_rest(input, bytes, true);
}

bool input_make_seekable(struct input *input) {
    if (input->size != UNKNOWN_SIZE)
        return true;
    /* What was read already becomes a hole, so that positions keep their meaning. */
    size_t start = input->position;
    FILE *copy = tmpfile();
    bool copied = copy && fseeko(copy, (off_t)start, SEEK_SET) == 0;
    char buffer[64 * KIB];
    for (size_t got = 0; copied && (got = input_read(input, buffer, sizeof buffer)) > 0;)
        copied = fwrite(buffer, 1, got, copy) == got;
    copied = copied && fflush(copy) == 0 && dup2(fileno(copy), input->descriptor) >= 0 &&
             lseek(input->descriptor, (off_t)larger(start, input->head_bytes), SEEK_SET) >= 0;
    if (!copied)
        input_fail(input, "cannot be copied to a temporary file: %s", strerror(errno));
    if (copy)
        fclose(copy);
    input->size = input->position;
    input->position = start;
    return input_ok(input);
}

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && !strcasecmp(path + length - wanted, extension);
}

struct excerpt excerpt_of(const char *text, size_t length) {
    struct excerpt excerpt = {""};
    size_t used = 0, at = 0;
    for (; at < length && used + 8 < sizeof excerpt.text; at++) {
        unsigned char byte = (unsigned char)text[at];
        used += (size_t)snprintf(excerpt.text + used, 5,
                                 byte >= ' ' && byte < 127 ? "%c" : "\\x%02X", byte);
    }
    if (at < length)
        memcpy(excerpt.text + used, "...", 4);
    return excerpt;
}
