/* How rows and scores are written in tables of text. */
#ifndef CELLS_H
#define CELLS_H

#include "options.h"
#include "output.h"
#include "search/brute_force.h"
#include "search/collection.h"

#include <stdio.h>

/* Whether a path, which may be NULL, has the extension of an array format. */
bool is_array_path(const char *path);

/* How ids are quoted and escaped in one table. */
struct cells {
    FILE *file;
    const char *path;
    char separator;
    const char *quoted_for; /* the characters that put an id in quotes */
    bool guards_formulas;   /* put an apostrophe before an id that looks like a formula */
    bool is_terminal;
    size_t guarded; /* the number of cells that got an apostrophe */
};

struct cells cells_for(const struct output *table, const struct options *options);

/* Writes the row's id, or its row number if it has no id. */
void write_row_id(struct cells *cells, const struct collection *side, size_t row);

void note_guarded_ids(const struct cells *cells);

/* A hit among bits or vectors. A double holds any distance and any fp32 score exactly. */
struct scored_row {
    int64_t row;
    double score;
};

struct scored_row scored_row_at(struct hit_list list, size_t i);

void write_score(FILE *file, bitmill_metric metric, double score);

#endif
