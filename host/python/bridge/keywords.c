/* How messages name options in Python: `--id-column none` is `id_column='none'`. */
#include "option_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void append(struct phrase *phrase, const char *text, size_t length) {
    size_t used = strlen(phrase->text);
    snprintf(phrase->text + used, sizeof phrase->text - used, "%.*s", (int)length, text);
}

/* Whether a word needs quotes. Numbers, placeholders in capitals and the "or" of a list do not. */
static bool is_string(const char *word, size_t length) {
    bool is_range =
        isdigit((unsigned char)*word) && memchr(word, '-', length) && !memchr(word, 'e', length);
    return is_range || (islower((unsigned char)*word) && strncmp(word, "or ", 3) != 0);
}

/* The value may be a list of choices, such as "cosine, dot or l2". */
static void append_value(struct phrase *phrase, const char *value) {
    while (*value) {
        size_t length = strcspn(value, ", "), gap = strspn(value + length, ", ");
        size_t quotes = is_string(value, length);
        append(phrase, "'", quotes);
        append(phrase, value, length);
        append(phrase, "'", quotes);
        append(phrase, value + length, gap);
        value += length + gap;
    }
}

static struct phrase spell_keyword(const char *name, const char *value) {
    if (!strcmp(name, "query-encoding")) /* search() has only one encoding keyword */
        name = "encoding";
    if (!strcmp(name, "header") && value)
        value = !strcmp(value, "yes") ? "True" : !strcmp(value, "no") ? "False" : "True or False";
    if (!strcmp(name, "ignore-type"))
        value = "True";
    struct phrase phrase = {""};
    for (; *name; name++)
        append(&phrase, *name == '-' ? "_" : name, 1);
    if (value) {
        append(&phrase, "=", 1);
        append_value(&phrase, value);
    }
    return phrase;
}

__attribute__((constructor)) static void name_options_as_keywords(void) {
    spell_option = spell_keyword;
}
