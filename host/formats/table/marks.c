#include "marks.h"

#include <string.h>

#define DIGITS "0123456789"

/* Keeps the first witness, unless a later one is certain. */
static void consider(struct witness *witness, size_t line, struct text text, bool certain) {
    if (!witness->line || (certain && !witness->certain))
        *witness = (struct witness){line, excerpt_of_text(text), certain};
}

void observe_line(struct marks *marks, struct text line, size_t number) {
    const char *whole = line.at + (*line.at == '-'), *comma = whole + strspn(whole, DIGITS);
    if (comma == whole || *comma != ',') {
        marks->any_other_line = true;
        return;
    }
    const char *fraction = comma + 1, *end = fraction + strspn(fraction, DIGITS);
    bool is_padded = *fraction == '0' && end - fraction > 1;
    if (end > fraction && (*end == 'e' || *end == 'E'))
        end += 1 + strspn(end + 1, "+-" DIGITS);
    /* Nobody writes the whole numbers 05 and -0. */
    if (end == line.end)
        consider(&marks->lone_fraction, number, line, is_padded || !strncmp(line.at, "-0,", 3));
    else
        marks->any_other_line = true;
}

/* "1,234" and "1.234" could both be a thousand and more. */
static bool could_group_thousands(struct text cell, char mark) {
    cell.at += *cell.at == '-' || *cell.at == '+';
    size_t length = length_of(cell);
    if (length < strlen("1,234") || length > strlen("123,456") || *cell.at == '0')
        return false;
    const char *group = cell.end - 3;
    return group[-1] == mark && is_natural((struct text){cell.at, group - 1}) &&
           is_natural((struct text){group, cell.end});
}

bool observe_mark(struct marks *marks, struct text cell, char mark, size_t line,
                  struct input *input) {
    const struct witness *point = &marks->point, *comma = &marks->comma;
    struct witness *witness = mark == '.' ? &marks->point : &marks->comma;
    if (!witness->certain)
        consider(witness, line, cell, !could_group_thousands(cell, mark));
    if (!point->line || !comma->line)
        return true;
    return input_fail(input,
                      "line %zu has '%s' and line %zu has '%s'; use one decimal mark, and no "
                      "thousands separators",
                      point->line, point->text.text, comma->line, comma->text.text);
}

/* One column with decimal commas looks just like two of whole numbers, which are more common. */
static void doubt_two_columns(struct input *input, const struct witness *line) {
    if (line->certain)
        input_fail(input,
                   "line %zu: '%s' could be one number or two; pass --decimal comma for one, or "
                   "--decimal point for two",
                   line->line, line->text.text);
    else
        input_note(input, "line %zu, '%s', was read as two numbers; for one, pass --decimal comma",
                   line->line, line->text.text);
}

/* Decimal commas go with semicolons, and points with all else. The other mark needs proof.
 * So does a point between tabs, where spreadsheets of any locale write 8 and 8.000 side by side. */
bool check_marks(const struct marks *marks, char separator, struct input *input) {
    const struct witness *point = &marks->point, *comma = &marks->comma;
    const struct witness *seen = comma->line ? comma : point;
    bool is_usual = seen == comma ? separator == ';'
                                  : separator != ';' && (separator != '\t' || !marks->any_unmarked);
    if (seen->line && !seen->certain && !is_usual)
        input_fail(input,
                   "line %zu: '%s' could be a fraction or thousands; pass --decimal %s, or "
                   "remove the thousands separators",
                   seen->line, seen->text.text, seen == point ? "point" : "comma");
    else if (!marks->any_other_line)
        doubt_two_columns(input, &marks->lone_fraction);
    return input_ok(input);
}
