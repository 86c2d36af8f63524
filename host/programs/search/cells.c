/* Writes ids and scores as the cells of a text table. */
#include "cells.h"

#include "console.h"
#include "input.h"
#include "os_files.h"
#include "reports/text.h"
#include "search/criteria.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool is_array_path(const char *path) {
    return writer_format_for(path) != AS_TEXT;
}

struct cells cells_for(const struct output *table, const struct options *options) {
    /* Only an index that another program made can have a tab or a line end in an id. */
    struct cells cells = {.file = table->file,
                          .path = table->path,
                          .separator = '\t',
                          .quoted_for = "\t\r\n",
                          .is_terminal = table->file && os_is_terminal(fileno(table->file))};
    bool is_csv = table->path && has_extension(table->path, ".csv");
    bool is_tsv = table->path && has_extension(table->path, ".tsv");
    if (is_csv || is_tsv) {
        cells.separator = is_csv ? ',' : '\t';
        cells.quoted_for = is_csv ? ",\"\r\n" : "\t\"\r\n";
        cells.guards_formulas = !is_set(options, OPTION_RAW_IDS);
    }
    return cells;
}

/* True for -12 and +1.5e3, but not for -inf or -0x1F, which a spreadsheet does not read as
 * numbers. */
static bool is_plain_number(const char *text) {
    if (text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end = NULL;
    strtod(text, &end);
    return !*end;
}

/* Some spreadsheets ignore leading white space when they look for a formula. */
static bool is_formula(const char *id) {
    const char *start = id + strspn(id, " \t\r\n");
    return *start && strchr("=+-@", *start) && !is_plain_number(start);
}

static void write_id(struct cells *cells, const char *id) {
    FILE *file = cells->file;
    bool is_quoted = strpbrk(id, cells->quoted_for);
    if (is_quoted)
        fputc('"', file);
    if (cells->guards_formulas && is_formula(id)) {
        fputc('\'', file);
        cells->guarded++;
    }
    if (!is_quoted) {
        fputs(id, file);
        return;
    }
    for (; *id; id++) {
        if (*id == '"')
            fputc('"', file);
        fputc(*id, file);
    }
    fputc('"', file);
}

static void show_id(struct cells *cells, const char *id) {
    size_t bytes = strlen(id) + 1;
    char *shown = memcpy(memory_for(bytes, 1), id, bytes);
    make_printable(shown);
    write_id(cells, shown);
    free(shown);
}

void write_row_id(struct cells *cells, const struct collection *side, size_t row) {
    const char *id = row_id(side, row);
    if (!id)
        fprintf(cells->file, "%" PRIu64, side->numbers ? side->numbers[row] : row);
    else if (cells->is_terminal)
        show_id(cells, id);
    else
        write_id(cells, id);
}

void note_guarded_ids(const struct cells *cells) {
    if (cells->guarded > 0)
        note("%s: put an apostrophe before %zu cell%s whose id a spreadsheet would run as a "
             "formula; --raw-ids leaves it out",
             cells->path, cells->guarded, cells->guarded == 1 ? "" : "s");
}

struct scored_row scored_row_at(struct hit_list list, size_t i) {
    if (list.float_hits)
        return (struct scored_row){(int64_t)list.float_hits[i].row, list.float_hits[i].score};
    bitmill_score score = list.hits[i].score;
    return (struct scored_row){(int64_t)list.hits[i].row,
                               (double)score.numerator / score.denominator};
}

void write_score(FILE *file, bitmill_metric metric, double score) {
    if (compares_vectors(metric))
        fprintf(file, "%.9g", score); /* nine digits read back to the same fp32 */
    else if (metric == BITMILL_HAMMING)
        fprintf(file, "%" PRIu32, (uint32_t)score);
    else
        fprintf(file, "%.6f", score);
}
