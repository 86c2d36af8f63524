#include "fps.h"

#include "padding.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define BLANKS " \t"

#define FAIL(reader, format, ...)                                                                  \
    input_fail((reader)->lines.input, "line %zu: " format, (reader)->lines.number, __VA_ARGS__)

/* A digit's value plus one, so that 0 is left for what is no digit. */
static const uint8_t digit_values[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['A'] = 11, 12, 13, 14, 15, 16,              //
    ['a'] = 11, 12, 13, 14, 15, 16,
};

size_t decode_hex(const char *text, uint8_t *bytes, size_t most) {
    size_t count = 0;
    for (const unsigned char *pair = (const unsigned char *)text;
         count < most && digit_values[pair[0]] && digit_values[pair[1]]; pair += 2)
        bytes[count++] = (uint8_t)(16 * digit_values[pair[0]] + digit_values[pair[1]] - 17);
    return count;
}

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

static struct excerpt quote(const char *text) {
    return excerpt_of(text, strlen(text));
}

static void declare_bits(struct fps_reader *reader, const char *value) {
    struct fps_header *header = &reader->header;
    char *end = NULL;
    size_t bits = isdigit((unsigned char)*value) ? strtoull(value, &end, 10) : 0;
    size_t earlier = header->bits ? header->bits : 8 * header->row_bytes;
    if (bits == 0 || *end || bits >= 4 * LINE_BUFFER_BYTES)
        FAIL(reader, "#num_bits is '%s'; it must be a whole number from 1 to %zu",
             quote(value).text, 4 * LINE_BUFFER_BYTES - 1);
    else if (earlier && bits != earlier)
        FAIL(reader, "#num_bits is %zu, but the lines before it have %zu bits", bits, earlier);
    else
        header->row_bytes = divide_up(header->bits = bits, 8);
}

static void declare_type(struct fps_reader *reader, const char *value) {
    char *type = reader->header.type;
    if (!*type)
        snprintf(type, sizeof reader->header.type, "%s", value);
    else if (strncmp(type, value, sizeof reader->header.type - 1) != 0)
        input_note(reader->lines.input, "line %zu: #type changes from '%s' to '%s'",
                   reader->lines.number, quote(type).text, quote(value).text);
}

/* Files that were joined with `cat` have these between their fingerprints too. */
static void read_comment(struct fps_reader *reader, char *text) {
    char *equals = strchr(text, '=');
    if (equals)
        *equals = '\0';
    const char *key = trim(text);
    if (equals && !strcasecmp(key, "num_bits"))
        declare_bits(reader, trim(equals + 1));
    else if (equals && !strcasecmp(key, "type"))
        declare_type(reader, trim(equals + 1));
    else if (strlen(key) == 4 && !strncmp(key, "FP", 2) && isdigit((unsigned char)key[3]) &&
             strcmp(key, "FPS1") != 0)
        FAIL(reader, "the format is #%s; only #FPS1, whose fingerprints are bits, can be read",
             quote(key).text);
}

static void find_record(struct fps_reader *reader) {
    while ((reader->record = lines_next(&reader->lines))) {
        if (!strncmp(reader->record, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
            reader->record += strlen(BYTE_ORDER_MARK);
        reader->record += strspn(reader->record, " ");
        char first = reader->record[strspn(reader->record, BLANKS)];
        if (first == '#')
            read_comment(reader, strchr(reader->record, '#') + 1);
        else if (first)
            return;
    }
}

/* Says what is wrong with the record's fingerprint. */
static bool refuse_record(struct fps_reader *reader) {
    const char *record = reader->record;
    size_t digits = strspn(record, HEX_DIGITS), due = 2 * reader->header.row_bytes;
    const char *after = record + digits + strspn(record + digits, " ");
    if (digits == 0)
        return FAIL(reader, "'%s' does not start with a fingerprint in hex", quote(record).text);
    if (*after && *after != '\t')
        return FAIL(reader,
                    "'%s' after %zu hex digits is no hex digit; a tab comes between a fingerprint "
                    "and its id",
                    excerpt_of(record + digits, 1).text, digits);
    if (digits % 2)
        return FAIL(reader, "the fingerprint has %zu hex digits; a byte takes two", digits);
    if (reader->header.bits)
        return FAIL(reader, "the fingerprint has %zu hex digits, but #num_bits=%zu needs %zu",
                    digits, reader->header.bits, due);
    return FAIL(reader, "the fingerprint has %zu hex digits, but the first has %zu", digits, due);
}

bool fps_open(struct fps_reader *reader, struct input *input) {
    *reader = (struct fps_reader){0};
    if (!lines_open(&reader->lines, input))
        return false;
    find_record(reader);
    if (reader->record && !reader->header.row_bytes)
        reader->header.row_bytes = strspn(reader->record, HEX_DIGITS) / 2;
    if (reader->record && !reader->header.row_bytes)
        refuse_record(reader);
    return input_ok(input);
}

void fps_close(struct fps_reader *reader) {
    lines_close(&reader->lines);
}

/* Decodes the record into `row`. Returns its id, which lasts until find_record; or NULL. */
static const char *take_record(struct fps_reader *reader, uint8_t *row) {
    const struct fps_header *header = &reader->header;
    size_t bytes = decode_hex(reader->record, row, header->row_bytes);
    char *after = reader->record + 2 * bytes;
    after += strspn(after, " ");
    if (bytes < header->row_bytes || (*after && *after != '\t')) {
        refuse_record(reader);
        return NULL;
    }
    if (header->bits && first_row_with_padding(row, 1, bytes, header->bits, false) == 0) {
        FAIL(reader, "a bit is set beyond #num_bits=%zu; in FPS a byte's low bit comes first",
             header->bits);
        return NULL;
    }
    char *id = after + (*after == '\t');
    id[strcspn(id, "\t")] = '\0';
    reader->count++;
    return trim(id);
}

size_t fps_read(struct fps_reader *reader, uint8_t *rows, size_t most) {
    size_t count = 0;
    for (; count < most && reader->record &&
           take_record(reader, rows + count * reader->header.row_bytes);
         count++)
        find_record(reader);
    return count;
}

struct store {
    char *bytes;
    size_t used, capacity;
};

/* Room for `bytes` more at the end, or NULL. */
static void *extend(struct store *store, size_t bytes, struct input *input) {
    if (store->used + bytes > store->capacity) {
        size_t capacity = 2 * (store->used + bytes);
        char *grown = realloc(store->bytes, capacity);
        if (!grown) {
            input_fail(input, "does not fit in memory");
            return NULL;
        }
        *store = (struct store){grown, store->used, capacity};
    }
    store->used += bytes;
    return store->bytes + store->used - bytes;
}

bool fps_load(struct input *input, struct fingerprints *fingerprints) {
    struct fps_reader reader;
    struct store rows = {0}, ids = {0}, id_starts = {0};
    for (fps_open(&reader, input); input_ok(input) && reader.record; find_record(&reader)) {
        uint8_t *row = extend(&rows, reader.header.row_bytes, input);
        const char *id = row ? take_record(&reader, row) : NULL;
        size_t *start = id ? extend(&id_starts, sizeof *start, input) : NULL;
        char *copy = start ? extend(&ids, strlen(id) + 1, input) : NULL;
        if (copy) {
            memcpy(copy, id, strlen(id) + 1);
            *start = (size_t)(copy - ids.bytes);
        }
    }
    *fingerprints = (struct fingerprints){reader.header, reader.count, (uint8_t *)rows.bytes,
                                          ids.bytes, (void *)id_starts.bytes};
    fps_close(&reader);
    return input_ok(input);
}

void fingerprints_free(struct fingerprints *fingerprints) {
    free(fingerprints->rows);
    free(fingerprints->ids);
    free(fingerprints->id_starts);
}
