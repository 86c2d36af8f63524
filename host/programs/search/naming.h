/* Rows by name: by id, or by number where they have no ids. A name stands for every row that has
 * it, and one that no row has ends the program. */
#ifndef NAMING_H
#define NAMING_H

#include "runner.h"
#include "search/collection.h"

struct names load_names(const char *path);

/* The column of a table that has this name in its header. */
struct names load_column(const char *path, const char *column);

/* Deals the ids of --ids, if it is set, out to the rows of `count` collections in turn. */
void give_ids(const struct options *options, struct collection *collections, size_t count);

/* For a database without ids: the names as row numbers, for the caller to free. */
uint64_t *numbers_of(const struct names *names, const struct collection *database);

struct row_list {
    uint64_t *rows; /* for the caller to free */
    size_t count;
};

/* From here on, the database is on a device. */

void append_named(struct row_list *list, const struct names *names,
                  const struct collection *database);

/* The rows that a repeated option names, in its order. */
struct row_list rows_named_by(const struct options *options, enum option_id id,
                              const struct collection *database);

/* Those rows as queries, which go by their own names. */
struct collection rows_as_queries(struct runner *runner, const struct collection *database,
                                  struct row_list list);

#endif
