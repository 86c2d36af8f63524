/* A file or standard input, read in order, whose first bytes can be looked at beforehand. */
#ifndef INPUT_H
#define INPUT_H

#include "basics.h"

#include <stdio.h>

/* What a reader has to say. Both lines name the file. */
struct diagnosis {
    char error[640];
    char note[640]; /* something left out or assumed; may be set after a success */
};

#define UNKNOWN_SIZE SIZE_MAX
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LONGEST_LINE (256 * MIB)

struct input {
    const char *name;
    struct diagnosis diagnosis;
    int descriptor;
    bool is_standard;
    size_t size; /* UNKNOWN_SIZE for a pipe */
    size_t position;
    unsigned char head[8];
    size_t head_bytes;
};

/* "-" is standard input. Close the input even if this fails. */
bool input_open(struct input *input, const char *path);
void input_close(struct input *input);

static inline bool input_ok(const struct input *input) {
    return input->diagnosis.error[0] == '\0';
}

/* Records the first error, after the file's name. Returns false. */
bool input_fail(struct input *input, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the note. */
void input_note(struct input *input, const char *format, ...) PRINTF_LIKE(2, 3);

bool input_starts_with(const struct input *input, const char *magic);

/* Returns the bytes read: fewer than asked only at the end, or after an error. */
size_t input_read(struct input *input, void *to, size_t bytes);

/* Everything that is left, followed by a NUL, for the caller to free. NULL on failure. */
char *input_read_rest(struct input *input, size_t *bytes);

/* The same for a whole text, less any byte-order mark. NUL bytes and endless lines are refused. */
char *input_read_text(struct input *input, size_t *bytes);

/* Gives a pipe a size and lets it be read at any position, by way of a temporary file. */
bool input_make_seekable(struct input *input);

/* Ignores case. */
bool has_extension(const char *path, const char *extension);

/* A piece of a user's file as it may appear in a one-line message. */
struct excerpt {
    char text[48];
};
struct excerpt excerpt_of(const char *text, size_t length);

#endif
