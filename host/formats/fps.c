/* Parses the header and the lines of an FPS file, and recognises FPS that has no header. */
#include "fps.h"

#include "basics.h"
#include "option_names.h"
#include "padding.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NUMBER_CHARACTERS "0123456789+-.,eE"
#define LONGEST_FPS_LINE MIB

#define FAIL(reader, format, ...)                                                                  \
    input_fail((reader)->lines->input, "line %zu: " format, (reader)->lines->number, __VA_ARGS__)

size_t decode_hex(const char *text, uint8_t *bytes, size_t most) {
    size_t count = 0;
    for (const char *pair = text;
         count < most && digit_value(pair[0]) < 16 && digit_value(pair[1]) < 16; pair += 2)
        bytes[count++] = (uint8_t)(16 * digit_value(pair[0]) + digit_value(pair[1]));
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
    if (bits == 0 || *end || bits > reader->longest_row)
        FAIL(reader, "#num_bits is '%s'; it must be a whole number from 1 to %zu",
             quote(value).text, reader->longest_row);
    else if (earlier && bits != earlier)
        FAIL(reader, "#num_bits is %zu, but the lines before it have %zu bits", bits, earlier);
    else
        header->row_bytes = divide_up(header->bits = bits, 8);
}

static void declare_type(struct fps_reader *reader, const char *value) {
    char *type = reader->header.type;
    if (!*type)
        snprintf(type, sizeof reader->header.type, "%s", value);
    else if (strncmp(type, value, sizeof reader->header.type - 1) != 0 &&
             !reader->lines->input->ignores_fps_type)
        FAIL(reader, "#type changes from '%s' to '%s'; if the bits mean the same, pass %s",
             quote(type).text, quote(value).text, OPTION("ignore-type"));
}

/* Reads a # line. In files that were joined with `cat`, these also occur between fingerprints. */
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
    while ((reader->record = lines_next(reader->lines))) {
        reader->record += strspn(reader->record, " ");
        char first = reader->record[strspn(reader->record, BLANKS)];
        if (first == '#')
            read_comment(reader, strchr(reader->record, '#') + 1);
        else if (first)
            return;
    }
}

static bool ends_fingerprint(char next) {
    return next == '\0' || next == '\t' || next == ' ';
}

/* Says what is wrong with the record's fingerprint. */
static bool refuse_record(struct fps_reader *reader) {
    const char *record = reader->record;
    size_t digits = strspn(record, HEX_DIGITS), expected_digits = 2 * reader->header.row_bytes;
    if (digits == 0)
        return FAIL(reader, "'%s' does not start with a fingerprint in hex", quote(record).text);
    if (!ends_fingerprint(record[digits]))
        return FAIL(
            reader,
            "'%s' after %zu hex digits is not a hex digit; a tab comes between a fingerprint "
            "and its id",
            excerpt_of(record + digits, 1).text, digits);
    if (digits % 2)
        return FAIL(reader, "the fingerprint has %zu hex digits; a byte takes two", digits);
    if (reader->header.bits)
        return FAIL(reader, "the fingerprint has %zu hex digits, but #num_bits=%zu needs %zu",
                    digits, reader->header.bits, expected_digits);
    return FAIL(reader, "the fingerprint has %zu hex digits, but the first has %zu", digits,
                expected_digits);
}

static bool start_reading(struct fps_reader *reader) {
    struct fps_header *header = &reader->header;
    reader->lines->limit = LONGEST_FPS_LINE;
    find_record(reader);
    if (reader->record && !header->row_bytes) {
        header->row_bytes = strspn(reader->record, HEX_DIGITS) / 2;
        if (header->row_bytes == 0)
            refuse_record(reader);
        else if (8 * header->row_bytes > reader->longest_row)
            FAIL(reader, "the fingerprint has %zu bits; a row can have at most %zu",
                 8 * header->row_bytes, reader->longest_row);
    }
    return input_ok(reader->lines->input);
}

bool fps_open(struct fps_reader *reader, struct input *input) {
    input->ignores_fps_type = true; /* counting bits compares no rows */
    *reader =
        (struct fps_reader){.lines = &reader->own_lines, .longest_row = 4 * LONGEST_FPS_LINE - 1};
    return lines_open(reader->lines, input) && start_reading(reader);
}

void fps_close(struct fps_reader *reader) {
    lines_close(&reader->own_lines);
}

/* Whether text ends in as many hex digits as a fingerprint has, and has more before them. */
static bool ends_in_fingerprint(const struct fps_reader *reader, const char *text,
                                const char *end) {
    size_t digits = 2 * reader->header.row_bytes;
    return (size_t)(end - text) > digits && strspn(end - digits, HEX_DIGITS) >= digits;
}

/* Detects two lines that `cat` joined, because the first file lacked its last line end. The result
 * has a header inside an id, or twice the usual tabs with a fingerprint in the middle. */
static bool check_joined_lines(struct fps_reader *reader, const char *fields) {
    size_t tabs = 0, usual = reader->count > 0 ? reader->tabs : 1;
    const char *middle = NULL, *advice = "end each file with a line end before joining them";
    for (const char *tab = fields; (tab = strchr(tab, '\t')); tab++)
        middle = tabs++ == usual ? tab : middle;
    reader->tabs = tabs;
    if (strstr(fields, "#FPS1"))
        return FAIL(reader, "it runs into the #FPS1 of another file; %s", advice);
    if (!middle || tabs != 2 * usual || !ends_in_fingerprint(reader, fields + 1, middle))
        return true;
    return FAIL(reader, "it looks like two lines that ran together; %s", advice);
}

/* Detects a hex dump such as "0f a1 c3", which is not a fingerprint followed by an id. */
static bool has_spaced_digits(const char *after, size_t digits) {
    for (int group = 0; group < 2; group++, after += 1 + digits)
        if (*after != ' ' || strspn(after + 1, HEX_DIGITS) != digits)
            return false;
    return ends_fingerprint(*after);
}

/* Early FPS, and some editors, put blanks where the tab belongs. */
static bool accept_blank(struct fps_reader *reader, const char *after) {
    if (!reader->header.bits && has_spaced_digits(after, 2 * reader->header.row_bytes))
        return FAIL(reader, "'%s' has blanks among its hex digits; take them out",
                    quote(reader->record).text);
    if (!reader->has_blank_for_tab)
        input_note(reader->lines->input,
                   "line %zu has a blank in place of the tab; what follows was taken for the id",
                   reader->lines->number);
    reader->has_blank_for_tab = true;
    return true;
}

/* Decodes the record into `row`. Returns its id, which lasts until find_record; or NULL. */
static const char *take_record(struct fps_reader *reader, uint8_t *row) {
    const struct fps_header *header = &reader->header;
    size_t bytes = decode_hex(reader->record, row, header->row_bytes);
    char *after = reader->record + 2 * bytes;
    if (bytes < header->row_bytes || !ends_fingerprint(*after)) {
        refuse_record(reader);
        return NULL;
    }
    if (header->bits && first_row_with_padding(row, 1, bytes, header->bits, false) == 0) {
        FAIL(reader, "a bit is set beyond #num_bits=%zu; in FPS a byte's low bit comes first",
             header->bits);
        return NULL;
    }
    char *id = after + strspn(after, " ");
    if ((*id && *id != '\t' && !accept_blank(reader, after)) || !check_joined_lines(reader, after))
        return NULL;
    id += *id == '\t';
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

bool fps_load(struct lines *lines, size_t longest_row, struct fingerprints *fingerprints) {
    struct fps_reader reader = {.lines = lines, .longest_row = longest_row};
    struct input *input = lines->input;
    struct store rows = {0};
    struct text_store ids = {0};
    for (start_reading(&reader); input_ok(input) && reader.record; find_record(&reader)) {
        uint8_t *row = store_extend(&rows, reader.header.row_bytes, input);
        const char *id = row ? take_record(&reader, row) : NULL;
        if (id)
            store_text(&ids, id, strlen(id), input);
    }
    *fingerprints = (struct fingerprints){.header = reader.header,
                                          .count = reader.count,
                                          .rows = (uint8_t *)rows.bytes,
                                          .ids = ids.texts.bytes,
                                          .id_starts = (void *)ids.starts.bytes};
    return input_ok(input);
}

void fingerprints_free(struct fingerprints *fingerprints) {
    free(fingerprints->rows);
    free(fingerprints->ids);
    free(fingerprints->id_starts);
}

bool has_fps_header(const struct preview *preview) {
    static const char *const marks[] = {"#FPS1", "#FPC1", "num_bits", "#type="};

    for (size_t i = 0; i < preview->count && preview->lines[i].is_comment; i++) {
        struct text line = preview->lines[i].text;
        for (size_t mark = 0; mark < COUNT_OF(marks); mark++)
            if (memmem(line.at, length_of(line), marks[mark], strlen(marks[mark])))
                return true;
    }
    return false;
}

/* Whether the fields after the hex look like a vector's values, so that the hex is an id. They do
 * if the first field is a fraction or a list, or if the first two are numbers. */
static bool starts_with_values(const char *fields) {
    size_t first = strspn(fields, NUMBER_CHARACTERS);
    if (first == 0 || !strchr("\t\r\n ", fields[first]))
        return *fields == '[';
    if (strcspn(fields, ".,") < first)
        return true;
    const char *second = fields + first + (isblank((unsigned char)fields[first]) != 0);
    size_t length = strspn(second, NUMBER_CHARACTERS);
    return length > 0 && strchr("\t\r\n ", second[length]);
}

enum radix radix_of_fingerprints(const struct preview *preview) {
    enum radix radix = BINARY;
    size_t first_digits = 0, records = 0, vectors = 0;
    for (size_t i = 0; i < preview->count; i++) {
        struct text line = preview->lines[i].text;
        line.at += strspn(line.at, " ");
        if (*line.at == '#')
            continue;
        size_t digits = strspn(line.at, HEX_DIGITS);
        first_digits = records++ == 0 ? digits : first_digits;
        const char *after = line.at + digits, *id = after + strspn(after, " ");
        /* After a space, only a non-numeric id shows that the file is not a table of numbers. */
        bool has_name = id > after && !strchr("+-.,;\"[0123456789", *id);
        if (digits == 0 || digits % 2 || digits != first_digits ||
            (id < line.end && *id != '\t' && !has_name))
            return UNKNOWN_RADIX;
        vectors += *id == '\t' && starts_with_values(id + 1);
        enum radix shown = radix_of_digits((struct text){line.at, after});
        radix = shown < radix ? shown : radix;
    }
    return 2 * vectors < records ? radix : UNKNOWN_RADIX;
}
