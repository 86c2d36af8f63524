#include "lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY (64 * KIB)
#define FILLERS " \t,;\""

/* A preview ends once it has this much, so that it sees past a title and a header however wide. */
#define PREVIEW_BYTES MIB
#define FEWEST_PREVIEW_LINES 8

bool lines_open(struct lines *lines, struct input *input) {
    *lines = (struct lines){.input = input,
                            .limit = MIB,
                            .buffer = calloc(FIRST_CAPACITY + 1, 1),
                            .capacity = FIRST_CAPACITY};
    return lines->buffer || input_fail(input, "does not fit in memory");
}

void lines_close(struct lines *lines) {
    free(lines->buffer);
    lines->buffer = NULL;
}

/* Reads on, into a buffer of twice the size if this one is full. */
static bool refill(struct lines *lines) {
    size_t kept = lines->end - lines->start;
    if (kept == lines->capacity) {
        char *grown = realloc(lines->buffer, 2 * kept + 1);
        if (!grown)
            return input_fail(lines->input, "does not fit in memory");
        lines->buffer = grown;
        lines->capacity = 2 * kept;
    }
    memmove(lines->buffer, lines->buffer + lines->start, kept);
    size_t got = input_read(lines->input, lines->buffer + kept, lines->capacity - kept);
    lines->start = 0;
    lines->end = kept + got;
    lines->buffer[lines->end] = '\0';
    lines->at_end = got == 0;
    return input_ok(lines->input);
}

/* Takes a line, if the buffer holds a whole one that is sound. It does not change the buffer. */
static inline bool take_line(struct lines *lines, struct text *line) {
    if (lines->after_return && lines->start < lines->end) {
        lines->start += lines->buffer[lines->start] == '\n';
        lines->after_return = false;
    }
    const char *at = lines->buffer + lines->start;
    size_t length = strcspn(at, "\r\n"), left = lines->end - lines->start;
    if (length < left && at[length] == '\0')
        input_fail(lines->input,
                   "line %zu holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text",
                   lines->number + 1);
    else if (length >= lines->limit)
        input_fail(lines->input, "line %zu is longer than the limit of %zu MiB", lines->number + 1,
                   lines->limit / MIB);
    if (!input_ok(lines->input) || left == 0 || (length == left && !lines->at_end))
        return false;
    lines->after_return = at[length] == '\r';
    lines->start += smaller(length + 1, left);
    lines->number++;
    *line = (struct text){at, at + length};
    if (*at == *BYTE_ORDER_MARK && !strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        line->at += strlen(BYTE_ORDER_MARK);
    return true;
}

static void say_how_far_it_got(struct lines *lines) {
    char *error = lines->input->diagnosis.error;
    size_t used = strlen(error);
    if (lines->number > 0)
        snprintf(error + used, sizeof lines->input->diagnosis.error - used, " after line %zu",
                 lines->number);
}

bool lines_next_text(struct lines *lines, struct text *line) {
    while (input_ok(lines->input)) {
        if (take_line(lines, line))
            return true;
        if (lines->at_end || !input_ok(lines->input))
            break;
        if (!refill(lines))
            say_how_far_it_got(lines);
    }
    return false;
}

char *lines_next(struct lines *lines) {
    struct text line = {0};
    if (!lines_next_text(lines, &line))
        return NULL;
    char *text = lines->buffer + (line.at - lines->buffer);
    text[length_of(line)] = '\0';
    return text;
}

bool is_spreadsheet_error(const char *text) {
    if (*text != '#')
        return false;
    size_t length = strcspn(text, FILLERS "\r\n");
    for (size_t i = 0; i < length; i++)
        if (islower((unsigned char)text[i]))
            return false;
    return strchr("!?", text[length - 1]) || !strncmp(text, "#N/", 3) ||
           (length == 3 && !strncmp(text, "#NV", 3));
}

bool is_comment(struct text line) {
    const char *first = line.at + strspn(line.at, FILLERS);
    return first < line.end && *first == '#' && !is_spreadsheet_error(first);
}

/* `lines` is a copy, so nothing is used up. */
static void list_lines(struct lines lines, struct preview *preview) {
    struct text line = {0}, comment = {0};
    for (preview->count = 0; preview->count < PREVIEW_LINES && take_line(&lines, &line);) {
        if (is_comment(line)) {
            comment = (struct text){strchr(line.at, '#') + 1, line.end};
        } else if (strspn(line.at, FILLERS) < length_of(line)) {
            preview->lines[preview->count++] = (struct previewed_line){line, lines.number, comment};
            comment = (struct text){0};
        }
    }
}

static bool is_enough(const struct lines *lines, const struct preview *preview) {
    return lines->at_end || preview->count == PREVIEW_LINES ||
           (lines->end >= PREVIEW_BYTES && preview->count >= FEWEST_PREVIEW_LINES) ||
           lines->end >= FEWEST_PREVIEW_LINES * smaller(lines->limit, LONGEST_LINE / 8);
}

struct preview *lines_preview(struct lines *lines) {
    struct preview *preview = malloc(sizeof *preview);
    if (!preview)
        input_fail(lines->input, "does not fit in memory");
    for (; preview && input_ok(lines->input); refill(lines)) {
        list_lines(*lines, preview);
        if (!input_ok(lines->input))
            break;
        if (is_enough(lines, preview))
            return preview;
    }
    free(preview);
    return NULL;
}
