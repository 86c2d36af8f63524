/* Translates JSON Lines to CSV while it is read, so that the table reader can handle it. */
#include "json_lines.h"

#include "store.h"
#include "table/cells.h"

#include <float.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct translator {
    struct decoder decoder;
    struct lines *json;
    json_t *first;    /* the first object, whose keys are the columns */
    struct store csv; /* the translated text; the first `given` bytes have been read */
    size_t given;
};

/* Checks two lines, so that a stray first line is reported as bad JSON and not read as CSV. */
bool is_json_lines(const struct preview *preview) {
    for (size_t i = 0; i < smaller(preview->count, 2); i++) {
        struct text line = preview->lines[i].text;
        const char *first = line.at + strspn(line.at, " \t");
        if (*first == '{' && first[1 + strspn(first + 1, " \t")] == '"' &&
            (i == 0 || line.end[-1] == '}'))
            return true;
    }
    return false;
}

static int append(const char *text, size_t length, void *user) {
    struct translator *translator = user;
    char *to = length ? store_extend(&translator->csv, length, translator->json->input) : NULL;
    if (to)
        memcpy(to, text, length);
    return 0;
}

static int append_in_quotes(const char *text, size_t length, void *translator) {
    for (const char *quote = NULL; (quote = memchr(text, '"', length));) {
        size_t piece = (size_t)(quote + 1 - text);
        append(text, piece, translator);
        append("\"", 1, translator);
        text += piece;
        length -= piece;
    }
    return append(text, length, translator);
}

static void append_string(struct translator *translator, const char *text) {
    append("\"", 1, translator);
    append_in_quotes(text, strlen(text), translator);
    append("\"", 1, translator);
}

/* A number may be an id, such as 2101.01001, so it gets no more digits than it needs. */
static size_t precision_of(const json_t *real) {
    char text[32];
    snprintf(text, sizeof text, "%.*g", DBL_DIG, json_real_value(real));
    return JSON_REAL_PRECISION(strtod(text, NULL) == json_real_value(real) ? DBL_DIG : 0);
}

static void append_value(struct translator *translator, const json_t *value) {
    if (json_is_string(value)) {
        append_string(translator, json_string_value(value));
    } else if (json_is_array(value) || json_is_object(value)) {
        append("\"", 1, translator);
        json_dump_callback(value, append_in_quotes, translator, JSON_COMPACT);
        append("\"", 1, translator);
    } else if (value && !json_is_null(value)) {
        json_dump_callback(value, append, translator, JSON_ENCODE_ANY | precision_of(value));
    }
}

/* Appends a CSV line: the header if `object` is NULL, and otherwise the object's values. */
static void append_line(struct translator *translator, const json_t *object) {
    for (void *at = json_object_iter(translator->first); at;) {
        if (object)
            append_value(translator, json_object_get(object, json_object_iter_key(at)));
        else
            append_string(translator, json_object_iter_key(at));
        at = json_object_iter_next(translator->first, at);
        append(at ? "," : "\n", 1, translator);
    }
}

/* Objects may differ in their keys, but a row must not lose its id, or be skipped as empty. */
static bool check_keys(const struct translator *translator, json_t *object) {
    struct lines *json = translator->json;
    size_t known = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        bool is_known = json_object_get(translator->first, key);
        known += is_known && !json_is_null(json_object_iter_value(at));
        if (!is_known && is_id_name((struct text){key, key + strlen(key)}))
            return input_fail(json->input, "line %zu has the key '%s', which the first line lacks",
                              json->number, excerpt_of(key, strlen(key)).text);
    }
    return known > 0 ||
           input_fail(json->input,
                      "line %zu is no JSON object with values for the first line's keys",
                      json->number);
}

static bool translate_line(struct translator *translator) {
    struct lines *json = translator->json;
    struct text line;
    translator->csv.used = translator->given = 0;
    if (!lines_next_text(json, &line))
        return false;
    if (strspn(line.at, " \t") >= length_of(line))
        return append("\n", 1, translator) == 0;
    json_error_t error;
    json_t *object = json_loadb(line.at, length_of(line), JSON_REJECT_DUPLICATES, &error);
    if (!object)
        return input_fail(
            json->input, "line %zu, column %d: %s; JSON Lines have one object on each line",
            json->number, error.column, excerpt_of(error.text, strlen(error.text)).text);
    if (!translator->first) {
        translator->first = json_incref(object);
        append_line(translator, NULL);
    }
    if (check_keys(translator, object))
        append_line(translator, object);
    json_decref(object);
    return input_ok(json->input);
}

static size_t read_csv(struct decoder *self, struct input *csv, unsigned char *to, size_t bytes) {
    struct translator *translator = (struct translator *)self;
    size_t done = 0;
    (void)csv;
    while (done < bytes &&
           (translator->given < translator->csv.used || translate_line(translator))) {
        size_t piece = smaller(bytes - done, translator->csv.used - translator->given);
        memcpy(to + done, translator->csv.bytes + translator->given, piece);
        translator->given += piece;
        done += piece;
    }
    return done;
}

static void close_translator(struct decoder *self) {
    struct translator *translator = (struct translator *)self;
    json_decref(translator->first);
    free(translator->csv.bytes);
    free(translator);
}

bool json_lines_as_csv(struct lines *json, struct input *csv) {
    *csv = (struct input){.name = json->input->name, .descriptor = -1};
    struct translator *translator = malloc(sizeof *translator);
    if (!translator)
        return input_fail(json->input, "does not fit in memory");
    *translator = (struct translator){{read_csv, close_translator}, json};
    input_decode(csv, &translator->decoder);
    return input_ok(json->input);
}
