/* Opening a database, whether a file of rows or an index file, for any command that works on one:
 *
 *     struct collection database = load_database(options, path);
 *     settle_database(options, &database, &database);
 *     put_on_device(&runner, &database, 0);
 *
 * naming.h then finds its rows by name. Whatever does not fit ends the program. */
#ifndef DATABASE_H
#define DATABASE_H

#include "collection.h"
#include "runner.h"

/* With the ids of --ids. */
struct collection load_database(const struct options *options, const char *path);

/* Decides whether the rows are bits or vectors, and their usual metric, and encodes both sides
 * alike. Without queries, `queries` is `database`. */
void settle_database(const struct options *options, struct collection *database,
                     struct collection *queries);

/* Encodes rows that are to join a settled database. */
void settle_new_rows(const struct options *options, const struct collection *database,
                     struct collection *rows);

/* Sets `database->index`. 0 leaves the device's share to the library. */
void put_on_device(struct runner *runner, struct collection *database, size_t max_device_bytes);

#endif
