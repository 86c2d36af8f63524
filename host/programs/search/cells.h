/* How rows and scores are written in tables of text. */
#ifndef CELLS_H
#define CELLS_H

#include "options.h"
#include "output.h"
#include "search/brute_force.h"
#include "search/collection.h"

#include <stdio.h>

/* Whether a path, which may be NULL, asks for an array and not for a table. */
bool names_an_array(const char *path);

/* How one table spells its ids. */
struct cells {
    FILE *file;
    const char *path;
    char separator;
    const char *quoted_for; /* the characters that put an id in quotes */
    bool guards_formulas;   /* with an apostrophe, which makes a spreadsheet take them as text */
    bool is_terminal;
    size_t guarded; /* cells so far */
};

struct cells cells_for(const struct output *table, const struct options *options);

/* The row's id, or else its number. */
void write_row_name(struct cells *cells, const struct collection *side, size_t row);

void note_guarded_ids(const struct cells *cells);

/* A hit of either kind. A double holds any distance and any fp32 score exactly. */
struct place {
    int64_t row;
    double score;
};

struct place place_in(struct hit_list list, size_t i);

void write_score(FILE *file, bitmill_metric metric, double score);

#endif
