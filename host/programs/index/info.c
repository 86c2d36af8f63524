/* `bitmill index info`: describes an index file, as JSON or as text. */
#include "actions.h"
#include "console.h"
#include "output.h"
#include "reports/json.h"
#include "reports/text.h"
#include "search/database.h"

static void set_text(json_t *facts, const char *name, const char *text) {
    json_object_set_new(facts, name, json_string(text));
}

static void set_number(json_t *facts, const char *name, uint64_t number) {
    json_object_set_new(facts, name, json_integer((json_int_t)number));
}

static void describe_bits(json_t *facts, struct collection *index) {
    set_text(facts, "element", "bit");
    set_number(facts, "bits", index->bits);
    set_text(facts, "encoding", encoding_name(index->encoding));
    if (is_packed(index))
        set_number(facts, "word_bytes", index->word_bytes);
    if (is_packed(index) && index->has_declared_order)
        set_text(facts, "bit_order", index->high_bit_first ? "big" : "little");
    char *type = index->fingerprints.header.type;
    make_printable(type);
    if (*type)
        set_text(facts, "type", type);
}

static void describe_vectors(json_t *facts, const struct collection *index) {
    set_text(facts, "element", type_phrase(index->array.type).text);
    set_number(facts, "dimensions", index->width);
    set_number(facts, "code_bits", index->code_bits);
}

static void print_lines(FILE *file, json_t *facts) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_del(facts, "schema");
    json_object_foreach(facts, name, value) {
        fprintf(file, "%-14s", name);
        if (json_is_integer(value))
            fprintf(file, "%lld\n", (long long)json_integer_value(value));
        else if (json_is_boolean(value))
            fputs(json_is_true(value) ? "yes\n" : "no\n", file);
        else
            fprintf(file, "%s\n", json_string_value(value));
    }
}

void describe_index(const struct options *options) {
    struct collection index =
        open_index_file(options->operands[1], is_set(options, OPTION_SKIP_CHECKSUM));
    output_protect_path(index.name);
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_index_file_info file = {.struct_size = sizeof file};
    bitmill_index_file_describe(index.file, &info, &file, NULL);

    json_t *facts = json_object();
    set_number(facts, "schema", SCHEMA);
    set_number(facts, "rows", info.rows);
    set_number(facts, "removed_rows", file.removed_rows);
    set_number(facts, "next_row", info.next_row);
    json_object_set_new(facts, "ids", json_boolean(info.has_ids));
    set_text(facts, "metric", bitmill_metric_name(info.metric));
    if (index.encoding == VECTORS)
        describe_vectors(facts, &index);
    else
        describe_bits(facts, &index);
    set_number(facts, "file_bytes", file.bytes);
    set_number(facts, "file_version", file.version);

    if (is_set(options, OPTION_JSON))
        print_json(output.file, facts);
    else
        print_lines(output.file, facts);
    output_commit(&output);
    json_decref(facts);
    collection_free(&index);
}
