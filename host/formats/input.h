/* A file or standard input that is read sequentially, with its first bytes available in advance. */
#ifndef INPUT_H
#define INPUT_H

#include "basics.h"

#include <stdio.h>

/* A reader's error and note. Both start with the file's name. */
struct diagnosis {
    char error[640];
    char note[640]; /* something left out or assumed; may be set after a success */
};

#define UNKNOWN_SIZE SIZE_MAX
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LONGEST_LINE (256 * MIB)

struct input;

/* A filter between a file and its reader, which unpacks gzip or a member of an archive. */
struct decoder {
    /* Fills `to`, unless the data ends or is damaged. Damage fails the input only in a call that
     * returns no bytes, so that the data before it is read first. */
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
    struct decoder *decoder; /* NULL if the file's bytes are read directly */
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

/* Whether the input starts with UTF-16's byte-order mark, or with two-byte ASCII characters. */
bool input_may_be_utf16(const struct input *input);

/* Whether the input's name has this extension. For an unpacked file, a final .gz is ignored. */
bool input_is_named(const struct input *input, const char *extension);

/* Restarts the input on the bytes that `decoder` returns. The input will close the decoder. */
void input_decode(struct input *input, struct decoder *decoder);

/* For decoders: the next bytes of the file itself. */
size_t input_read_undecoded(struct input *input, unsigned char *to, size_t bytes);

/* Returns the bytes read: fewer than asked only at the end, or after an error. */
size_t input_read(struct input *input, void *to, size_t bytes);

/* False if the input ends first, which is for the caller to report. */
bool input_skip(struct input *input, size_t bytes);

/* Reads the whole input as a NUL-terminated text without its byte-order mark. The caller frees it.
 * Returns NULL on failure. NUL bytes, and lines above LONGEST_LINE, are refused. */
char *input_read_text(struct input *input, size_t *bytes);

/* Restarts the input on another file of `size` bytes. The input will close that descriptor. */
void input_replace(struct input *input, int descriptor, size_t size);

/* Ignores case. */
bool has_extension(const char *path, const char *extension);

/* A short, escaped piece of a user's file, for a one-line message. */
struct excerpt {
    char text[48];
};
struct excerpt excerpt_of(const char *text, size_t length);

#endif
