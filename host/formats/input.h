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

struct input;

/* Stands between a file and its reader, to unpack gzip or a member of an archive. */
struct decoder {
    /* Fills `to`, unless the end or a fault comes first. A fault fails the input only in a call
     * that gives no bytes, so that what lies before it is read first. */
    size_t (*read)(struct decoder *self, struct input *input, unsigned char *to, size_t bytes);
    void (*close)(struct decoder *self);
};

struct input {
    const char *name;
    struct diagnosis diagnosis;
    int descriptor;
    bool is_standard;
    bool is_gzipped;
    bool ignores_fps_type;   /* the caller allows the #type of fingerprints to change */
    struct decoder *decoder; /* NULL if the bytes are read as they lie */
    size_t size;             /* UNKNOWN_SIZE for a pipe, and under a decoder */
    size_t position;
    unsigned char head[4 * KIB]; /* the first bytes */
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

/* Whether it starts with UTF-16's byte-order mark, or with ASCII letters of two bytes each. */
bool input_may_be_utf16(const struct input *input);

/* Whether its name has this extension, before the .gz of a file that is being unpacked. */
bool input_is_named(const struct input *input, const char *extension);

/* Starts again, with the bytes that `decoder` gives. The input will close it. */
void input_decode(struct input *input, struct decoder *decoder);

/* For decoders: the next bytes of the file itself. */
size_t input_read_undecoded(struct input *input, unsigned char *to, size_t bytes);

/* Returns the bytes read: fewer than asked only at the end, or after an error. */
size_t input_read(struct input *input, void *to, size_t bytes);

/* False if the input ends first, which is for the caller to report. */
bool input_skip(struct input *input, size_t bytes);

/* A whole text, less any byte-order mark and followed by a NUL, for the caller to free. NULL on
 * failure. NUL bytes and endless lines are refused. */
char *input_read_text(struct input *input, size_t *bytes);

/* Starts again, with a file of `size` bytes that the input will close. */
void input_replace(struct input *input, int descriptor, size_t size);

/* Ignores case. */
bool has_extension(const char *path, const char *extension);

/* A piece of a user's file as it may appear in a one-line message. */
struct excerpt {
    char text[48];
};
struct excerpt excerpt_of(const char *text, size_t length);

#endif
