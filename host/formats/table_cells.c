#include "table_cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *skip_any(struct text text, const char *these) {
    while (text.at < text.end && strchr(these, *text.at))
        text.at++;
    return text.at;
}

/* A spreadsheet's error values start like comments, and must not vanish as such. */
static bool starts_comment(const char *at) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    for (size_t i = 0; *at == '#' && i < COUNT_OF(errors); i++)
        if (!strncmp(at, errors[i], strlen(errors[i])))
            return false;
    return *at == '#';
}

static bool holds_nothing(struct text text) {
    text.at = skip_any(text, " \t,;\"");
    return text.at == text.end || starts_comment(text.at);
}

bool next_line(struct lines *lines, struct text *line) {
    struct text *rest = &lines->rest;
    while (rest->at < rest->end) {
        *line = (struct text){rest->at, rest->at + strcspn(rest->at, "\r\n")};
        rest->at = line->end + (line->end[0] == '\r' && line->end[1] == '\n' ? 2 : 1);
        lines->number++;
        if (!holds_nothing(*line))
            return true;
    }
    return false;
}

bool looks_numeric(const char *text) {
    if (!strncmp(text, "\xE2\x88\x92", 3))
        return true;
    text += *text == '-' || *text == '+';
    if (!strncasecmp(text, "nan", 3) || !strncasecmp(text, "inf", 3))
        return !isalpha((unsigned char)text[3]) || !strncasecmp(text, "infinity", 8);
    return isdigit((unsigned char)text[*text == '.' || *text == ',']);
}

/* Ranks the separators that stand between two cells of a line. A tab or a semicolon is never part
 * of a number, and blanks with no comma beside them show that any commas are decimal marks. */
static int separator_rank(struct text line) {
    int rank = 0;
    bool quoted = false;
    for (const char *at = skip_any(line, " \t"); at < line.end && *at != '#'; at++) {
        quoted ^= *at == '"';
        if (quoted || !strchr(" \t,;", *at))
            continue;
        const char *next = skip_any((struct text){at, line.end}, " \t,;");
        size_t run = (size_t)(next - at);
        bool trails = next == line.end || *next == '#';
        int found = memchr(at, ';', run)    ? 4
                    : memchr(at, ',', run)  ? 1
                    : trails                ? 0
                    : memchr(at, '\t', run) ? 3
                                            : 2;
        rank = found > rank ? found : rank;
        at = next - 1;
    }
    return rank;
}

char find_separator(struct lines lines) {
    /* The last line of numbers decides: a title or a header may hold anything. */
    int rank = 0;
    struct text line, last = {0};
    while (next_line(&lines, &line))
        if (!last.at || looks_numeric(skip_any(line, " \t,;\"")))
            last = line;
    if (last.at)
        rank = separator_rank(last);
    return ",, \t;"[rank];
}

static void keep(struct cell *cell, char byte) {
    if (cell->length <= LONGEST_CELL)
        cell->text[cell->length++] = byte;
}

bool next_cell(struct text *line, char separator, struct cell *cell) {
    line->at = skip_any(*line, separator == '\t' ? " " : " \t");
    if (holds_nothing(*line))
        return false;
    cell->length = 0;
    bool quoted = false;
    for (; line->at < line->end; line->at++) {
        char byte = *line->at;
        if (byte == '"') {
            quoted = !quoted;
        } else if (!quoted && (byte == separator || (separator == ' ' && byte == '\t'))) {
            line->at++;
            break;
        } else if (!quoted && byte == '#' && cell->length > 0 && line->at[-1] == ' ') {
            break;
        } else if (cell->length > 0 || byte != ' ') {
            keep(cell, byte);
        }
    }
    while (cell->length > 0 && cell->length <= LONGEST_CELL &&
           strchr(" \t", cell->text[cell->length - 1]))
        cell->length--;
    cell->text[cell->length] = '\0';
    return true;
}
