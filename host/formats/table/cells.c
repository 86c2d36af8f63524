#include "cells.h"

#include "hashes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_filler(char c) {
    return is_blank(c) || c == ',' || c == ';' || c == '"';
}

/* A # opens a comment if a blank follows it or a number precedes it. In `track #1` it is text. */
static bool opens_comment(struct text line, const char *mark) {
    if (mark == line.at || !is_filler(mark[-1]) || is_spreadsheet_error(mark))
        return false;
    struct text before = {mark, mark};
    while (before.end > line.at && is_filler(before.end[-1]))
        before.end--;
    for (before.at = before.end; before.at > line.at && !is_filler(before.at[-1]);)
        before.at--;
    return mark + 1 == line.end || is_blank(mark[1]) || looks_numeric(before);
}

static const char *start_of_comment(struct text line) {
    bool quoted = false;
    for (const char *at = line.at; at < line.end; at++) {
        quoted ^= *at == '"';
        if (*at == '#' && !quoted && opens_comment(line, at))
            return at;
    }
    return line.end;
}

struct cursor cells_of(struct text line, struct dialect dialect) {
    if (!dialect.ends_in_name && memchr(line.at, '#', length_of(line)))
        line.end = start_of_comment(line);
    for (; line.end > line.at; line.end--) {
        char last = line.end[-1];
        bool is_empty_quote = length_of(line) > 2 && last == '"' && line.end[-2] == '"' &&
                              line.end[-3] == dialect.separator;
        bool trails = is_blank(last) || last == dialect.separator;
        if (dialect.ends_in_name ? !trails && !is_empty_quote : !is_filler(last))
            break;
        line.end -= is_empty_quote;
    }
    return (struct cursor){line, dialect.separator, dialect.has_two_cells};
}

/* Two quotes in a row stand for one. */
static const char *closing_quote(const char *at, const char *end) {
    for (; at < end; at++)
        if (*at == '"' && (at + 1 == end || *++at != '"'))
            return at - (*at != '"');
    return end;
}

bool next_cell(struct cursor *cursor, struct text *cell) {
    const char *at = cursor->rest.at, *end = cursor->rest.end;
    const char separator = cursor->separator;
    while (at < end && is_blank(*at) && (*at == ' ' || separator != '\t'))
        at++;
    if (at == end)
        return false;
    /* Among word vectors, a quote may be a word. */
    bool opens_quote = *at == '"' && (at[1] != separator || closing_quote(at + 1, end) < end);
    const char *start = at, *quote = opens_quote ? closing_quote(at + 1, end) : at;
    const char other_separator = (char)(separator == ' ' ? '\t' : separator);
    for (at = quote; at < end && *at != separator && *at != other_separator;)
        at++;
    cursor->rest.at = at + (at < end);
    if (cursor->has_two_cells)
        cursor->separator = '\0';

    while (at > start && is_blank(at[-1]))
        at--;
    cursor->was_quoted = opens_quote && at <= quote + 1;
    if (cursor->was_quoted) {
        for (at = quote, start++; at > start && is_blank(at[-1]);)
            at--;
        while (start < at && is_blank(*start))
            start++;
    }
    *cell = (struct text){start, at};
    return true;
}

size_t count_cells(struct text line, struct dialect dialect) {
    struct cursor cursor = cells_of(line, dialect);
    size_t count = 0;
    for (struct text cell; next_cell(&cursor, &cell);)
        count++;
    return count;
}

struct text cell_at(struct text line, struct dialect dialect, size_t column) {
    struct cursor cursor = cells_of(line, dialect);
    for (struct text cell; next_cell(&cursor, &cell); column--)
        if (column == 0)
            return cell;
    return (struct text){line.end, line.end};
}

bool cell_is(struct text cell, const char *word) {
    return length_of(cell) == strlen(word) && !strncasecmp(cell.at, word, length_of(cell));
}

bool is_natural(struct text cell) {
    return cell.at < cell.end && strspn(cell.at, "0123456789") >= length_of(cell);
}

bool cell_equals(struct text cell, size_t value) {
    do {
        if (cell.at == cell.end || *--cell.end != (char)('0' + value % 10))
            return false;
        value /= 10;
    } while (value > 0);
    return cell.at == cell.end;
}

bool looks_numeric(struct text cell) {
    char start[16] = "";
    const char *text = memcpy(start, cell.at, smaller(length_of(cell), sizeof start - 1));
    bool is_wide_digit = !strncmp(text, "\xEF\xBC", 2) && text[2] >= '\x90' && text[2] <= '\x99';
    if (is_wide_digit || !strncmp(text, "\xE2\x88\x92", 3))
        return true;
    text += strspn(text, "-+($");
    if (!strncasecmp(text, "nan", 3) || !strncasecmp(text, "inf", 3))
        return !isalpha((unsigned char)text[3]) || !strncasecmp(text, "infinity", 8);
    return isdigit((unsigned char)text[*text == '.' || *text == ',']);
}

bool marks_missing_value(struct text cell) {
    static const char *const marks[] = {"na", "n/a", "n.a.", "null", "none", "-", "?"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (cell_is(cell, marks[i]))
            return true;
    return cell.at < cell.end && is_spreadsheet_error(cell.at);
}

bool looks_like_hash(struct text cell) {
    const size_t fewest_digits = 8;
    return length_of(cell) >= fewest_digits && strspn(cell.at, HEX_DIGITS) >= fewest_digits;
}
