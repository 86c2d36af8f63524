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
    /* If a reader sets it, lines are the records of RFC 4180: a line break in a quoted cell does
     * not end one. */
    char separator;
    char *buffer;
    size_t capacity;
    size_t start, end;   /* of what has been read but not yet given out */
    size_t number;       /* of the last line given out; the first is number 1 */
    size_t inner_breaks; /* line breaks inside that line's quotes */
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

/* The quote that closes the cell which `open` starts. A doubled quote closes nothing. It is `end`
 * if no quote comes, and NULL if the cell goes on after it: then the first quote is ordinary text.
 */
const char *closing_quote(const char *open, const char *end, char separator);

enum {
    PREVIEW_LINES = 1000
};

/* The first lines of a file that are not empty: up to 1,000 that are no comments, and as many that
 * are. */
struct preview {
    size_t count;
    struct previewed_line {
        struct text text;
        size_t number;
        bool is_comment;
    } lines[2 * PREVIEW_LINES];
};

/* Looks at about a mebibyte, before the first lines_next, which spoils the preview. Free it. NULL
 * on failure. */
struct preview *lines_preview(struct lines *lines);

/* Lists the previewed text again, after the separator was changed. */
void lines_list(const struct lines *lines, struct preview *preview);

/* Whether a line has only blanks, separators and empty quotes. */
bool is_empty_line(struct text line);

/* Whether a line starts with a # or % that may open a comment. */
bool is_comment(struct text line);

/* Whether text starts with #DIV/0!, #N/A or the like, which must not vanish as a comment. */
bool is_spreadsheet_error(const char *text);

#endif
