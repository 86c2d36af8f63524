/* The lines of a text file, one at a time, with a look ahead for readers that must learn a layout.
 */
#ifndef LINES_H
#define LINES_H

#include "input.h"

/* A piece of a file. Somewhere at or after its end there is a NUL. */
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
    char *buffer;
    size_t capacity;
    size_t start, end; /* of what has been read but not yet given out */
    size_t number;     /* of the last line given out; the first is number 1 */
    bool at_end, after_return;
};

/* Close them even if this fails. Nothing may have been read from the input. */
bool lines_open(struct lines *lines, struct input *input);
void lines_close(struct lines *lines);

/* The next line, without its LF, CRLF or CR, to use and change until the next call. NULL at the end
 * and after a failure. Files that were joined with `cat` have byte-order marks between their lines
 * too, so every line loses its own. */
char *lines_next(struct lines *lines);

/* The same with no NUL put at its end, which would stall the next wide load of a short line. */
bool lines_next_text(struct lines *lines, struct text *line);

enum {
    PREVIEW_LINES = 1000
};

/* The first lines of a file that are neither blank nor comments. */
struct preview {
    size_t count;
    struct previewed_line {
        struct text text;
        size_t number;
        struct text comment; /* what follows the # of the nearest comment, if no line is between */
    } lines[PREVIEW_LINES];
};

/* Looks at about a mebibyte, before the first lines_next, which spoils the preview. Free it. NULL
 * on failure. */
struct preview *lines_preview(struct lines *lines);

/* Whether a line starts with a # that opens a comment. */
bool is_comment(struct text line);

/* Whether text starts with #DIV/0!, #N/A or the like, which must not vanish as a comment. */
bool is_spreadsheet_error(const char *text);

#endif
