/* Finds rows by id, or by row number if the rows have no ids. `struct names` holds a list of either
 * kind. An id selects every row that has it, and an unknown id ends the program. */
#ifndef NAMING_H
#define NAMING_H

#include "runner.h"
#include "search/collection.h"

struct names load_names(const char *path);

/* Loads the table column that has this heading. */
struct names load_column(const char *path, const char *column);

/* If --ids is set, assigns its ids to the rows of `count` collections, in order. */
void give_ids(const struct options *options, struct collection *collections, size_t count);

/* For rows without ids: parses the list as row numbers. The caller frees the result. */
uint64_t *numbers_of(const struct names *names, const struct collection *database);

struct row_list {
    uint64_t *rows; /* for the caller to free */
    size_t count;
};

/* This function and those below need the database to be on a device. */

void append_named(struct row_list *list, const struct names *names,
                  const struct collection *database);

/* Returns the rows that the values of a repeated option select, in order. */
struct row_list rows_named_by(const struct options *options, enum option_id id,
                              const struct collection *database);

/* Reads these rows from the index, as queries that keep their ids and row numbers. */
struct collection rows_as_queries(struct runner *runner, const struct collection *database,
                                  struct row_list list);

#endif
