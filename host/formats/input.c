/* Opens and reads an input, directly or through a decoder, and records its errors and notes. */
#include "input.h"

#include "os_files.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void append_message(const struct input *input, char *line, const char *format,
                           va_list arguments) {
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
        append_message(input, input->diagnosis.error, format, arguments);
    va_end(arguments);
    return false;
}

void input_note(struct input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_message(input, input->diagnosis.note, format, arguments);
    va_end(arguments);
}

size_t input_read_undecoded(struct input *input, unsigned char *to, size_t bytes) {
    ptrdiff_t got = os_read(input->descriptor, to, bytes);
    if (got < 0)
        input_fail(input, "cannot be read: %s", strerror(errno));
    return got < 0 ? 0 : (size_t)got;
}

bool input_open(struct input *input, const char *path) {
    bool standard = !strcmp(path, "-");
    *input = (struct input){
        .name = standard ? "standard input" : path, .is_standard = standard, .size = UNKNOWN_SIZE};
    input->descriptor = standard ? os_duplicate(OS_STANDARD_INPUT) : os_open(path, OS_READ_STREAM);
    struct os_status status;
    if (input->descriptor < 0 || !os_status_of(input->descriptor, &status))
        return input_fail(input, "cannot be opened: %s", strerror(errno));
    /* Files under /proc claim to be empty, and a redirected file may be partly read already. */
    if (status.kind == OS_REGULAR && status.bytes > 0 && os_position(input->descriptor) == 0)
        input->size = (size_t)status.bytes;
    input->head_bytes = input_read_undecoded(input, input->head, sizeof input->head);
    return input_ok(input);
}

static void close_decoder(struct input *input) {
    if (input->decoder)
        input->decoder->close(input->decoder);
    input->decoder = NULL;
}

void input_close(struct input *input) {
    close_decoder(input);
    if (input->descriptor >= 0)
        os_close(input->descriptor);
    input->descriptor = -1;
}

bool input_starts_with(const struct input *input, const char *magic) {
    return input->head_bytes >= strlen(magic) && !memcmp(input->head, magic, strlen(magic));
}

bool input_may_be_utf16(const struct input *input) {
    if (input_starts_with(input, "\xFF\xFE") || input_starts_with(input, "\xFE\xFF"))
        return true;
    size_t text_at = input->head[0] == 0;
    for (size_t at = 0; at + 1 < smaller(input->head_bytes, 16); at += 2)
        if (input->head[at + !text_at] ||
            !(isprint(input->head[at + text_at]) || isspace(input->head[at + text_at])))
            return false;
    return input->head_bytes > 1;
}

bool input_is_named(const struct input *input, const char *extension) {
    char gzipped[32];
    snprintf(gzipped, sizeof gzipped, "%s.gz", extension);
    return has_extension(input->name, extension) ||
           (input->is_gzipped && has_extension(input->name, gzipped));
}

void input_decode(struct input *input, struct decoder *decoder) {
    input->decoder = decoder;
    input->size = UNKNOWN_SIZE;
    input->position = 0;
    memset(input->head, 0, sizeof input->head);
    input->head_bytes = decoder->read(decoder, input, input->head, sizeof input->head);
}

static size_t read_past_head(struct input *input, unsigned char *to, size_t bytes) {
    if (!input->decoder) /* a terminal's end of file comes only once */
        return input->head_bytes < sizeof input->head ? 0 : input_read_undecoded(input, to, bytes);
    size_t done = 0;
    for (size_t got = 1; done < bytes && got > 0; done += got)
        got = input->decoder->read(input->decoder, input, to + done, bytes - done);
    return done;
}

size_t input_read(struct input *input, void *to, size_t bytes) {
    size_t done = 0;
    if (input->position < input->head_bytes) {
        done = smaller(bytes, input->head_bytes - input->position);
        memcpy(to, input->head + input->position, done);
    }
    done += read_past_head(input, (unsigned char *)to + done, bytes - done);
    input->position += done;
    return done;
}

/* The head is served from memory, so the descriptor's position is never inside it. */
static bool seek(struct input *input, size_t position) {
    input->position = position;
    return os_seek(input->descriptor, larger(position, input->head_bytes));
}

bool input_skip(struct input *input, size_t bytes) {
    if (input->size != UNKNOWN_SIZE)
        return size_sum(input->position, bytes) <= input->size &&
               seek(input, input->position + bytes);
    char unwanted[64 * KIB];
    for (size_t got = 1; bytes > 0 && got > 0; bytes -= got)
        got = input_read(input, unwanted, smaller(bytes, sizeof unwanted));
    return bytes == 0;
}

/* Refuses binary data and overlong lines early, before the rest of the file is read. */
static void screen_text(struct input *input, const char *piece, size_t bytes, size_t *line_bytes) {
    if (strlen(piece) < bytes)
        input_fail(input, "holds NUL bytes, %s",
                   input_may_be_utf16(input) ? "as UTF-16 does; save it as UTF-8 text"
                                             : "so it is not text");
    if (*line_bytes + strcspn(piece, "\r\n") > LONGEST_LINE)
        input_fail(input, "has a line of more than %zu MiB, which is the limit",
                   LONGEST_LINE / MIB);
    size_t last_line = bytes;
    while (last_line > 0 && piece[last_line - 1] != '\n' && piece[last_line - 1] != '\r')
        last_line--;
    *line_bytes = (last_line ? 0 : *line_bytes) + bytes - last_line;
}

static char *read_rest(struct input *input, size_t *bytes) {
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
        screen_text(input, contents + *bytes, got, &line_bytes);
    }
    if (input_ok(input))
        return contents;
    free(contents);
    return NULL;
}

char *input_read_text(struct input *input, size_t *bytes) {
    if (input_starts_with(input, "PK\x03\x04"))
        input_fail(input, "is a zip archive, as .npz and .xlsx files are, not text");
    if (input_starts_with(input, "\x1F\x8B"))
        input_fail(input, "is compressed with gzip; unpack it, or pipe it in through zcat");
    if (input_starts_with(input, BYTE_ORDER_MARK))
        input_read(input, (char[3]){0}, 3);
    return read_rest(input, bytes);
}

void input_replace(struct input *input, int descriptor, size_t size) {
    input_close(input);
    input->descriptor = descriptor;
    input->size = size;
    input->position = 0;
    input->head_bytes = input_read_undecoded(input, input->head, sizeof input->head);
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
