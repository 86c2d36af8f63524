#include "table_cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *skip_any(struct text text, const char *these) {
    while (text.at < text.end && strchr(these, *text.at))
        text.at++;
    return text.at;
}

#define FILLERS " \t,;\""

/* Such as #DIV/0! or #N/A, in any spreadsheet's language. They must not vanish as comments. */
static bool is_spreadsheet_error(const char *text) {
    if (*text != '#')
        return false;
    size_t length = strcspn(text, FILLERS "\r\n");
    for (size_t i = 0; i < length; i++)
        if (islower((unsigned char)text[i]))
            return false;
    return strchr("!?", text[length - 1]) || !strncmp(text, "#N/", 3) ||
           (length == 3 && !strncmp(text, "#NV", 3));
}

/* Where a line's cells end: before any comment, and any separators that trail. */
static const char *end_of_cells(struct text line) {
    const char *end = line.at;
    bool quoted = false;
    for (const char *at = line.at; at < line.end; at++) {
        quoted ^= *at == '"';
        bool starts_word = at == line.at || at > end;
        if (*at == '#' && starts_word && (!quoted || end == line.at) && !is_spreadsheet_error(at))
            break;
        if (!strchr(FILLERS, *at))
            end = at + 1;
    }
    return end;
}

bool next_line(struct lines *lines, struct text *line) {
    struct text *rest = &lines->rest;
    lines->empty_row = 0;
    while (rest->at < rest->end) {
        struct text whole = {rest->at, rest->at + strcspn(rest->at, "\r\n")};
        rest->at = whole.end + (whole.end[0] == '\r' && whole.end[1] == '\n' ? 2 : 1);
        lines->number++;
        *line = (struct text){whole.at, end_of_cells(whole)};
        if (line->at < line->end)
            return true;
        if (skip_any(whole, FILLERS) == whole.end && skip_any(whole, " ") < whole.end)
            lines->empty_row = lines->number;
    }
    return false;
}

bool marks_missing_value(const char *text) {
    static const char *const marks[] = {"na", "n/a", "n.a.", "null", "none", "-", "?"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (!strcasecmp(text, marks[i]))
            return true;
    return is_spreadsheet_error(text);
}

bool looks_numeric(const char *text) {
    bool is_wide_digit = !strncmp(text, "\xEF\xBC", 2) && text[2] >= '\x90' && text[2] <= '\x99';
    if (is_wide_digit || !strncmp(text, "\xE2\x88\x92", 3))
        return true;
    text += strspn(text, "-+($");
    if (!strncasecmp(text, "nan", 3) || !strncasecmp(text, "inf", 3))
        return !isalpha((unsigned char)text[3]) || !strncasecmp(text, "infinity", 8);
    return isdigit((unsigned char)text[*text == '.' || *text == ',']);
}

/* Ranks the separators that stand between two cells of a line. A tab or a semicolon is never part
 * of a number, and blanks with no comma beside them show that any commas are decimal marks. */
static int separator_rank(struct text line) {
    int rank = 0;
    bool quoted = false;
    for (const char *at = skip_any(line, " \t"); at < line.end; at++) {
        quoted ^= *at == '"';
        if (quoted || !strchr(" \t,;", *at))
            continue;
        size_t run = (size_t)(skip_any((struct text){at, line.end}, " \t,;") - at);
        int found = memchr(at, ';', run)    ? 4
                    : memchr(at, ',', run)  ? 1
                    : memchr(at, '\t', run) ? 3
                                            : 2;
        rank = found > rank ? found : rank;
        at += run - 1;
    }
    return rank;
}

char find_separator(struct lines lines, char decimal_mark) {
    /* The last line of numbers decides: a title or a header may hold anything. */
    struct text line, last = {0};
    while (next_line(&lines, &line))
        if (!last.at || looks_numeric(skip_any(line, FILLERS)))
            last = line;
    if (!last.at)
        return ',';
    char separator = ",, \t;"[separator_rank(last)];
    /* Between commas, decimal commas need quotes. Without any, this is a single column. */
    bool has_quotes = memchr(last.at, '"', (size_t)(last.end - last.at)) != NULL;
    if (separator == ',' && decimal_mark == ',' && !has_quotes)
        return ';';
    return separator;
}

bool next_cell(struct text *line, char separator, struct cell *cell) {
    struct text text = {skip_any(*line, separator == '\t' ? " " : " \t"), NULL};
    if (text.at == line->end)
        return false;
    bool quoted = false;
    for (text.end = text.at; text.end < line->end; text.end++) {
        quoted ^= *text.end == '"';
        if (!quoted && (*text.end == separator || (separator == ' ' && *text.end == '\t')))
            break;
    }
    line->at = text.end + (text.end < line->end);

    text.at = skip_any(text, " \t\"");
    while (text.end > text.at && strchr(" \t\"", text.end[-1]))
        text.end--;
    cell->length = smaller((size_t)(text.end - text.at), LONGEST_CELL + 1);
    memcpy(cell->text, text.at, cell->length);
    cell->text[cell->length] = '\0';
    return true;
}
