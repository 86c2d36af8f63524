/* How rows and scores are written in tables of text. */
#ifndef CELLS_H
#define CELLS_H

#include "search/brute_force.h"
#include "search/collection.h"

#include <stdio.h>

/* Whether a path, which may be NULL, asks for an array and not for a table. */
bool names_an_array(const char *path);

/* What parts the cells of a table that goes to this path, which may be NULL. */
char separator_for(const char *path);

/* The row's id or number, in quotes if a table with this separator needs them. */
void write_row_name(FILE *file, char separator, const struct collection *side, size_t row);

/* A hit of either kind. A double holds any distance and any fp32 score exactly. */
struct place {
    int64_t row;
    double score;
};

struct place place_in(struct hit_list list, size_t i);

void write_score(FILE *file, bitmill_metric metric, double score);

#endif
