/* Splits a text input into lines, and previews the first lines without consuming them. */
#include "lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY (64 * KIB)
#define FILLERS " \t,;\""

/* A preview needs this many bytes and lines, so that it sees past a title and a wide header. */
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

/* Reads more of the input, and first doubles the buffer if it is full. */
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

const char *closing_quote(const char *open, const char *end, char separator) {
    const char *quote = open + 1;
    while ((quote = memchr(quote, '"', (size_t)(end - quote))) && quote + 1 < end &&
           quote[1] == '"')
        quote += 2;
    if (!quote)
        return end;
    const char *next = quote + 1 + (separator == ' ' ? 0 : strspn(quote + 1, " "));
    bool ends_cell = next >= end || *next == separator || strchr("\r\n", *next) ||
                     (separator == ' ' && *next == '\t');
    return ends_cell ? quote : NULL;
}

/* Finds the end of a CSV record, whose quoted cells may hold line breaks. */
static const char *end_of_record(const struct lines *lines, const char *at) {
    const char *end = lines->buffer + lines->end, stops[] = {lines->separator, '\r', '\n', '\0'};
    for (;; at++) {
        at += strspn(at, " ");
        const char *quote = *at == '"' ? closing_quote(at, end, lines->separator) : NULL;
        if (quote == end && !lines->at_end)
            return end;
        if (quote && quote < end && !memchr(at, '\0', (size_t)(quote - at)))
            at = quote;
        at += strcspn(at, stops);
        if (*at != lines->separator)
            return at;
    }
}

static size_t count_line_breaks(struct text text) {
    size_t count = 0;
    for (const char *at = text.at; at < text.end; at++)
        count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return count;
}

/* Takes the next line, if the buffer holds all of it and it is valid. The buffer is not changed. */
static inline bool take_line(struct lines *lines, struct text *line) {
    if (lines->after_return && lines->start < lines->end) {
        lines->start += lines->buffer[lines->start] == '\n';
        lines->after_return = false;
    }
    const char *at = lines->buffer + lines->start, *first = at;
    if (*at == *BYTE_ORDER_MARK && !strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        first += strlen(BYTE_ORDER_MARK);
    size_t first_length = strcspn(at, "\r\n"), length = first_length;
    size_t left = lines->end - lines->start, number = lines->number + lines->inner_breaks + 1;
    if (lines->separator && memchr(at, '"', length))
        length = (size_t)(end_of_record(lines, first) - at);
    if (length < left && at[length] == '\0')
        input_fail(lines->input, "line %zu holds NUL bytes, %s", number,
                   input_may_be_utf16(lines->input) ? "as UTF-16 does; save it as UTF-8 text"
                                                    : "so this is a binary file, in no format that "
                                                      "bitmill knows by its start or its name");
    else if (length >= lines->limit)
        input_fail(lines->input, "line %zu is longer than the limit of %zu MiB%s", number,
                   lines->limit / MIB, length > first_length ? ", or has an unclosed quote" : "");
    if (!input_ok(lines->input) || left == 0 || (length == left && !lines->at_end))
        return false;
    *line = (struct text){first, at + length};
    lines->after_return = at[length] == '\r';
    lines->start += smaller(length + 1, left);
    lines->number = number;
    lines->inner_breaks = length > first_length ? count_line_breaks(*line) : 0;
    return true;
}

static void add_line_number_to_error(struct lines *lines) {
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
            add_line_number_to_error(lines);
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

bool is_empty_line(struct text line) {
    return strspn(line.at, FILLERS) >= length_of(line);
}

bool is_comment(struct text line) {
    const char *first = line.at + strspn(line.at, FILLERS);
    return first < line.end && (*first == '#' || *first == '%') && !is_spreadsheet_error(first);
}

void lines_list(const struct lines *lines, struct preview *preview) {
    struct lines copy = *lines; /* so that no line is consumed */
    struct text line = {0};
    size_t others = preview->count = 0;
    while (others < PREVIEW_LINES && take_line(&copy, &line)) {
        struct previewed_line next = {line, copy.number, is_comment(line)};
        if (is_empty_line(line) || (next.is_comment && preview->count - others == PREVIEW_LINES))
            continue;
        preview->lines[preview->count++] = next;
        others += !next.is_comment;
    }
}

static bool is_preview_complete(const struct lines *lines, const struct preview *preview) {
    size_t others = 0;
    for (size_t i = 0; i < preview->count; i++)
        others += !preview->lines[i].is_comment;
    return lines->at_end || others == PREVIEW_LINES ||
           (lines->end >= PREVIEW_BYTES && others >= FEWEST_PREVIEW_LINES) ||
           lines->end >= FEWEST_PREVIEW_LINES * smaller(lines->limit, LONGEST_LINE / 8);
}

struct preview *lines_preview(struct lines *lines) {
    struct preview *preview = malloc(sizeof *preview);
    if (!preview)
        input_fail(lines->input, "does not fit in memory");
    for (; preview && input_ok(lines->input); refill(lines)) {
        lines_list(lines, preview);
        if (!input_ok(lines->input))
            break;
        if (is_preview_complete(lines, preview))
            return preview;
    }
    free(preview);
    return NULL;
}
