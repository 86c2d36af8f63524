#include "origin.h"

#include "face.h"
#include "vectors.h"

#include <string.h>

#define FIRST_LINE "#bitmill-origin\n"

static const char *yes_or_no(bool answer) {
    return answer ? "yes" : "no";
}

struct origin origin_of(const struct collection *database) {
    struct origin origin = {""};
    if (database->encoding != VECTORS)
        snprintf(origin.text, sizeof origin.text,
                 FIRST_LINE "encoding=%s\ndtype=%.16s\ndeclared_length=%s\ndeclared_order=%s\n"
                            "declared_metric=%s\ntype=%s\n",
                 encoding_name(database->encoding),
                 is_array(database) ? type_phrase(database->array.type).text : "",
                 yes_or_no(database->has_declared_length), yes_or_no(database->has_declared_order),
                 yes_or_no(database->has_declared_metric), database->fingerprints.header.type);
    return origin;
}

/* What follows "\nKEY=", to the end of its line; or nothing. */
static struct origin value_of(const char *metadata, const char *key) {
    struct origin value = {""};
    snprintf(value.text, sizeof value.text, "\n%s=", key);
    const char *line = strstr(metadata, value.text);
    const char *start = line ? line + strlen(value.text) : "";
    snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(start, "\n"), start);
    return value;
}

static enum encoding encoding_named(const char *name) {
    for (enum encoding encoding = BITS; encoding <= BIT_STRINGS; encoding++)
        if (!strcmp(name, encoding_name(encoding)))
            return encoding;
    return UNDECIDED;
}

/* Of no bytes if there is none. */
static struct element_type type_named(const char *name) {
    for (const char *kind = "biuf"; *kind; kind++) {
        for (unsigned bytes = 1; bytes <= sizeof(long double); bytes *= 2) {
            struct element_type type = {*kind, bytes};
            if (!strcmp(name, type_phrase(type).text))
                return type;
        }
    }
    return (struct element_type){0};
}

static void read_origin(struct collection *index, const char *metadata) {
    index->encoding = encoding_named(value_of(metadata, "encoding").text);
    index->array.type = type_named(value_of(metadata, "dtype").text);
    index->has_declared_length = !strcmp(value_of(metadata, "declared_length").text, "yes");
    index->has_declared_order = !strcmp(value_of(metadata, "declared_order").text, "yes");
    index->has_declared_metric = !strcmp(value_of(metadata, "declared_metric").text, "yes");
    char *type = index->fingerprints.header.type;
    snprintf(type, sizeof index->fingerprints.header.type, "%.255s",
             value_of(metadata, "type").text);
    if (index->encoding == UNDECIDED || (is_array(index) && !index->array.type.bytes))
        quit(EXIT_USAGE, "%s: its metadata names an encoding or a dtype that bitmill %s lacks",
             index->name, bitmill_version());
    index->word_bytes = is_packed(index) ? index->array.type.bytes : 1;
    index->has_declared_length |= index->bits % (8 * index->word_bytes) != 0;
}

/* Another program made it, of packed bytes. The library's default order says nothing. */
static void assume_origin(struct collection *index) {
    index->encoding = PACKED;
    index->array.type = UNSIGNED_TYPE(1);
    index->has_declared_length = index->bits % 8 != 0;
    index->has_declared_order = index->has_declared_length || index->high_bit_first;
}

static void recall_bits(struct collection *index, const char *metadata) {
    if (!strncmp(metadata, FIRST_LINE, strlen(FIRST_LINE)))
        read_origin(index, metadata);
    else
        assume_origin(index);
    index->row_bytes = round_up(index->row_bytes, index->word_bytes);
    bool is_bit_each = index->encoding == BITS || index->encoding == SIGN;
    index->width = is_bit_each ? index->bits : index->row_bytes / index->word_bytes;
}

void recall_origin(struct collection *index, const bitmill_index_info *info) {
    index->rows = info->rows;
    index->next_row = info->next_row;
    index->word_bytes = 1;
    index->bits = info->bits;
    index->row_bytes = info->row_bytes;
    index->element = info->element;
    index->high_bit_first = info->high_bit_first;
    index->metric = info->metric;
    index->code_bits = info->code_bits;
    if (info->element == BITMILL_ELEMENT_BIT) {
        recall_bits(index, info->metadata);
    } else {
        index->encoding = VECTORS;
        index->array.type = type_of_element(info->element);
        index->width = info->dimensions;
    }
}

void read_index_file(const char *path, bool skip_checksum, struct collection *index) {
    *index = (struct collection){.name = path};
    if (!strcmp(path, "-"))
        quit(EXIT_USAGE, "an index cannot come from standard input; give its file's name");
    bitmill_index_file_open_args args = {sizeof args, .skip_checksum = skip_checksum, .path = path};
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_error error;
    bitmill_call call = call_with_progress("checking the index");
    require(bitmill_index_file_open(&args, &index->file, &call, &error), &error);
    require(bitmill_index_file_describe(index->file, &info, NULL, &error), &error);
    recall_origin(index, &info);
}
