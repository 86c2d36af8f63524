#include "table_marks.h"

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
static bool could_group_thousands(const char *text, char mark) {
    text += *text == '-' || *text == '+';
    size_t lead = strspn(text, DIGITS);
    return lead >= 1 && lead <= 3 && *text != '0' && text[lead] == mark &&
           strspn(text + lead + 1, DIGITS) == 3 && text[lead + 4] == '\0';
}

void observe_cell(struct marks *marks, const struct cell *cell, size_t line) {
    struct text text = {cell->text, cell->text + cell->length};
    marks->any_unmarked |= !strpbrk(cell->text, ".,");
    if (!marks->point.certain && strchr(cell->text, '.'))
        consider(&marks->point, line, text, !could_group_thousands(cell->text, '.'));
    if (!marks->comma.certain && strchr(cell->text, ','))
        consider(&marks->comma, line, text, !could_group_thousands(cell->text, ','));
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
char settle_decimal_mark(struct input *input, const struct marks *marks, char separator) {
    const struct witness *point = &marks->point, *comma = &marks->comma;
    const struct witness *seen = comma->line ? comma : point;
    bool is_usual = seen == comma ? separator == ';'
                                  : separator != ';' && (separator != '\t' || !marks->any_unmarked);
    if (point->line && comma->line)
        input_fail(input,
                   "line %zu has '%s' and line %zu has '%s'; use one decimal mark, and no "
                   "thousands separators",
                   point->line, point->text.text, comma->line, comma->text.text);
    else if (seen->line && !seen->certain && !is_usual)
        input_fail(input,
                   "line %zu: '%s' could be a fraction or thousands; pass --decimal %s, or "
                   "remove the thousands separators",
                   seen->line, seen->text.text, seen == point ? "point" : "comma");
    else if (!marks->any_other_line)
        doubt_two_columns(input, &marks->lone_fraction);
    if (!input_ok(input))
        return 0;
    return comma->line ? ',' : '.';
}
