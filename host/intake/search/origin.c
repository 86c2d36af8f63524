/* Writes and parses the metadata that records how an index's rows were read. */
#include "origin.h"

#include "vectors.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_LINE "#bitmill-origin\n"
#define MOST_BYTES_WITHOUT_COLUMNS 512

static const char *yes_or_no(bool answer) {
    return answer ? "yes" : "no";
}

char *origin_of(const struct collection *database, struct feedback *feedback) {
    const char *columns = database->column_names;
    size_t size = MOST_BYTES_WITHOUT_COLUMNS + (columns ? strlen(columns) : 0), used = 0;
    char *text = allocate_items(size, 1, feedback);
    if (text && database->encoding != VECTORS)
        used = (size_t)snprintf(
            text, size,
            FIRST_LINE "encoding=%s\ndtype=%.16s\ndeclared_length=%s\ndeclared_order=%s\n"
                       "declared_metric=%s\ntype=%s\n%s%s",
            encoding_name(database->encoding),
            is_array(database) ? type_phrase(database->array.type).text : "",
            yes_or_no(database->has_declared_length), yes_or_no(database->has_declared_order),
            yes_or_no(database->has_declared_metric), database->fingerprints.header.type,
            database->is_bare_hex ? "bare_hex=yes\n" : "",
            database->is_squares ? "squares=yes\n" : "");
    if (text && columns)
        snprintf(text + used, size - used, "%scolumns=%s\n", used ? "" : FIRST_LINE, columns);
    return text;
}

/* What follows "\nKEY=", to the end of its line. It is empty if there is no such line. */
static struct text value_of(const char *metadata, const char *key) {
    char start[32];
    snprintf(start, sizeof start, "\n%s=", key);
    const char *line = strstr(metadata, start);
    const char *value = line ? line + strlen(start) : "";
    return (struct text){value, value + strcspn(value, "\n")};
}

static bool has_value(const char *metadata, const char *key, const char *wanted) {
    struct text value = value_of(metadata, key);
    return length_of(value) == strlen(wanted) && !strncmp(value.at, wanted, length_of(value));
}

static enum encoding encoding_in(const char *metadata) {
    for (enum encoding encoding = BITS; encoding <= BIT_STRINGS; encoding++)
        if (has_value(metadata, "encoding", encoding_name(encoding)))
            return encoding;
    return UNDECIDED;
}

/* Returns a type of 0 bytes if the metadata names none. */
static struct element_type type_in(const char *metadata) {
    for (const char *kind = "biuf"; *kind; kind++) {
        for (unsigned bytes = 1; bytes <= sizeof(long double); bytes *= 2) {
            struct element_type type = {*kind, bytes};
            if (has_value(metadata, "dtype", type_phrase(type).text))
                return type;
        }
    }
    return (struct element_type){0};
}

static bool read_origin(struct collection *index, const char *metadata, struct feedback *feedback) {
    index->encoding = encoding_in(metadata);
    index->array.type = type_in(metadata);
    if (index->encoding == UNDECIDED || (is_array(index) && !index->array.type.bytes))
        return REFUSE(feedback,
                      "%s: its metadata names an encoding or a dtype that bitmill %s lacks",
                      index->name, bitmill_version());
    index->word_bytes = is_packed(index) ? index->array.type.bytes : 1;
    index->has_declared_length =
        has_value(metadata, "declared_length", "yes") || index->bits % (8 * index->word_bytes) != 0;
    index->has_declared_order = has_value(metadata, "declared_order", "yes");
    index->has_declared_metric = has_value(metadata, "declared_metric", "yes");
    index->is_bare_hex = has_value(metadata, "bare_hex", "yes");
    index->is_squares = has_value(metadata, "squares", "yes");
    struct fps_header *header = &index->fingerprints.header;
    struct text type = value_of(metadata, "type");
    memcpy(header->type, type.at, smaller(length_of(type), sizeof header->type - 1));
    return true;
}

/* An index without our metadata is taken as packed bytes. Low bit first is the library's default,
 * so it does not count as a declared order. */
static void assume_origin(struct collection *index) {
    index->encoding = PACKED;
    index->array.type = UNSIGNED_TYPE(1);
    index->has_declared_length = index->bits % 8 != 0;
    index->has_declared_order = index->has_declared_length || index->high_bit_first;
}

static bool recall_columns(struct collection *index, const char *metadata,
                           struct feedback *feedback) {
    struct text columns = value_of(metadata, "columns");
    if (length_of(columns) == 0)
        return true;
    index->column_names = allocate_items(length_of(columns) + 1, 1, feedback);
    if (index->column_names)
        memcpy(index->column_names, columns.at, length_of(columns));
    return index->column_names != NULL;
}

bool recall_origin(struct collection *index, const bitmill_index_info *info,
                   struct feedback *feedback) {
    index->is_resolved = true;
    index->rows = info->rows;
    index->next_row = info->next_row;
    index->word_bytes = 1;
    index->bits = info->bits;
    index->element = info->element;
    index->high_bit_first = info->high_bit_first;
    index->metric = info->metric;
    index->code_bits = info->code_bits;
    index->offset = info->offset;
    bool is_ours = !strncmp(info->metadata, FIRST_LINE, strlen(FIRST_LINE));
    if (info->element != BITMILL_ELEMENT_BIT) {
        index->encoding = VECTORS;
        index->array.type = type_of_element(info->element);
    } else if (!is_ours) {
        assume_origin(index);
    } else if (!read_origin(index, info->metadata, feedback)) {
        return false;
    }
    index->row_bytes = round_up(info->row_bytes, index->word_bytes);
    index->width = index->encoding == VECTORS ? info->dimensions
                   : index->encoding == BITS || index->encoding == SIGN
                       ? index->bits
                       : index->row_bytes / index->word_bytes;
    return !is_ours || recall_columns(index, info->metadata, feedback);
}

bool read_index_file(const char *path, bool skip_checksum, const bitmill_call *call,
                     struct collection *index, struct feedback *feedback) {
    *index = (struct collection){.name = path};
    if (!strcmp(path, "-"))
        return REFUSE(feedback, "an index cannot come from standard input; give its file's name");
    bitmill_index_file_open_args args = {sizeof args, .skip_checksum = skip_checksum, .path = path,
                                         .applies_offset = 1};
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_error error;
    return library_ok(bitmill_index_file_open(&args, &index->file, call, &error), &error,
                      feedback) &&
           library_ok(bitmill_index_file_describe(index->file, &info, NULL, &error), &error,
                      feedback) &&
           recall_origin(index, &info, feedback);
}
