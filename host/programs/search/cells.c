#include "cells.h"

#include "input.h"
#include "search/criteria.h"

#include <inttypes.h>
#include <string.h>

bool names_an_array(const char *path) {
    return path && (has_extension(path, ".npy") || has_extension(path, ".bin") ||
                    has_extension(path, ".raw"));
}

char separator_for(const char *path) {
    return path && has_extension(path, ".csv") ? ',' : '\t';
}

static void write_quoted(FILE *file, const char *text) {
    fputc('"', file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

/* Only an index that another program made can have a tab or a line end in an id. */
void write_row_name(FILE *file, char separator, const struct collection *side, size_t row) {
    const char *id = row_id(side, row);
    if (!id)
        fprintf(file, "%" PRIu64, side->numbers ? side->numbers[row] : row);
    else if (strpbrk(id, separator == ',' ? ",\"\r\n" : "\t\r\n"))
        write_quoted(file, id);
    else
        fputs(id, file);
}

struct place place_in(struct hit_list list, size_t i) {
    if (list.float_hits)
        return (struct place){(int64_t)list.float_hits[i].row, list.float_hits[i].score};
    bitmill_score score = list.hits[i].score;
    return (struct place){(int64_t)list.hits[i].row, (double)score.numerator / score.denominator};
}

void write_score(FILE *file, bitmill_metric metric, double score) {
    if (compares_vectors(metric))
        fprintf(file, "%.9g", score); /* nine digits read back to the same fp32 */
    else if (metric == BITMILL_HAMMING)
        fprintf(file, "%" PRIu32, (uint32_t)score);
    else
        fprintf(file, "%.6f", score);
}
