/* Reads a text file line by line, with a preview for readers that must first infer a layout. */
#ifndef LINES_H
#define LINES_H

#include "input.h"

/* A span of a file's text. There is a NUL at or after its end. */
struct text {
    const char *at, *end;
};

static inline size_t length_of(struct text text) {
    return (size_t)(text.end - text.at);
}

static inline struct excerpt excerpt_of_text(struct text text) {
    return excerpt_of(text.at, length_of(text));
}

struct lines {
    struct input *input;
    size_t limit; /* a line must have fewer bytes; 1 MiB unless the reader changes it */
    /* If a reader sets it, lines are the records of RFC 4180: a line break in a quoted cell does
     * not end one. */
    char separator;
    char *buffer;
    size_t capacity;
    size_t start, end;   /* of what has been read but not yet returned */
    size_t number;       /* of the last line returned; the first is number 1 */
    size_t inner_breaks; /* line breaks inside that line's quotes */
    bool at_end, after_return;
};

/* Call lines_close even if this fails. Nothing may have been read from the input yet. */
bool lines_open(struct lines *lines, struct input *input);
void lines_close(struct lines *lines);

/* Returns the next line, without its LF, CRLF or CR. The caller may change it until the next call.
 * Returns NULL at the end, and after a failure. A byte-order mark is removed from every line,
 * because files that were joined with `cat` have several. */
char *lines_next(struct lines *lines);

/* As lines_next, but without writing a NUL. That store would stall the next vector load. */
bool lines_next_text(struct lines *lines, struct text *line);

/* Finds the quote that closes the cell which starts at `open`, skipping doubled quotes. Returns
 * `end` if there is none. Returns NULL if the cell continues after that quote, which means that the
 * opening quote is ordinary text. */
const char *closing_quote(const char *open, const char *end, char separator);

enum {
    PREVIEW_LINES = 1000
};

/* The first non-empty lines of a file: up to 1,000 comments, and up to 1,000 other lines. */
struct preview {
    size_t count;
    struct previewed_line {
        struct text text;
        size_t number;
        bool is_comment;
    } lines[2 * PREVIEW_LINES];
};

/* Previews about a mebibyte. Call it before lines_next, which invalidates the preview's texts. The
 * caller frees the preview. Returns NULL on failure. */
struct preview *lines_preview(struct lines *lines);

/* Splits the previewed text into lines again, after the separator was changed. */
void lines_list(const struct lines *lines, struct preview *preview);

/* Whether a line has only blanks, separators and empty quotes. */
bool is_empty_line(struct text line);

/* Whether a line starts with a # or % that may open a comment. */
bool is_comment(struct text line);

/* Whether text starts with an error value such as #DIV/0! or #N/A, which is not a comment. */
bool is_spreadsheet_error(const char *text);

#endif
