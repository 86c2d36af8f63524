/* Recognises and reads word vectors in text. */
#include "word_vectors.h"

#include "table/numbers.h"

#include <ctype.h>
#include <string.h>

/* Takes the last token off a text. */
static struct text take_last(struct text *text) {
    while (text->end > text->at && isblank((unsigned char)text->end[-1]))
        text->end--;
    const char *end = text->end;
    while (text->end > text->at && !isblank((unsigned char)text->end[-1]))
        text->end--;
    return (struct text){text->end, end};
}

static bool take_count(struct text *line, size_t *count) {
    struct number number = {0};
    bool is_count = parse_number(take_last(line), &number) && number.is_bare && number.is_integer &&
                    !number.is_negative;
    *count = (size_t)number.bits;
    return is_count && *count > 0;
}

/* Requires two or more dimensions, because one would look like a matrix of two columns. */
static bool parse_counts(struct text line, size_t *words, size_t *dimensions) {
    return take_count(&line, dimensions) && take_count(&line, words) &&
           length_of(take_last(&line)) == 0 && *dimensions > 1 && *dimensions <= WIDEST_ROW;
}

bool are_word_vectors(const struct preview *preview, enum table_use use) {
    size_t words = 0, dimensions = 0;
    struct number number;
    if (preview->count < 2 || use == AS_HASHES ||
        !parse_counts(preview->lines[0].text, &words, &dimensions))
        return false;
    struct text line = preview->lines[1].text;
    for (size_t i = 0; i < dimensions; i++)
        if (!parse_number(take_last(&line), &number))
            return false;
    struct text word = take_last(&line);
    return length_of(word) > 0 && (use != AS_MATRIX || !parse_number(word, &number));
}

static bool add_word(struct numbers *numbers, struct text line, size_t dimensions,
                     struct table *table) {
    struct lines *lines = numbers->lines;
    struct text word = line;
    for (size_t i = 0; i < dimensions; i++)
        take_last(&word);
    if (length_of(word) == 0)
        return input_fail(lines->input, "line %zu, '%s', is not a word and %zu numbers",
                          lines->number, excerpt_of_text(line).text, dimensions);
    struct text rest = {word.end, line.end}, element = rest;
    size_t end = numbers->count + dimensions;
    while (numbers_add_plain(numbers, &rest, ' ', end - numbers->count), numbers->count < end) {
        element.at = rest.at + strspn(rest.at, " \t");
        rest.at = element.end = element.at + strcspn(element.at, " \t\r\n");
        if (!numbers_add(numbers, element))
            return input_fail(lines->input, "line %zu must end in %zu numbers, but '%s' is not one",
                              lines->number, dimensions, excerpt_of_text(element).text);
    }
    word.end--; /* the blank before the numbers */
    while (length_of(word) > 1 && isblank((unsigned char)word.end[-1]))
        word.end--;
    return store_text(&table->ids, word.at, length_of(word), lines->input);
}

void read_word_vectors(struct lines *lines, struct table *table) {
    struct numbers numbers = {lines, REALS, '.'};
    size_t words = 0, dimensions = 0, rows = 0;
    for (struct text line; lines_next_text(lines, &line);) {
        if (is_empty_line(line))
            continue;
        if (dimensions == 0)
            parse_counts(line, &words, &dimensions);
        else
            rows += add_word(&numbers, line, dimensions, table);
    }
    if (rows != words)
        input_fail(lines->input,
                   "its first line promises %zu words, but it holds %zu; if it was shortened on "
                   "purpose, correct that line",
                   words, rows);
    numbers_finish(&numbers, ' ', rows, &table->numbers);
}
