/* Opening a database, whether a file of rows or an index file, for any command that works on one:
 *
 *     struct collection database = load_database(options, path);
 *     resolve_database(options, &database, NULL);
 *     put_on_device(&runner, &database, 0);
 *
 * naming.h then finds its rows by name. Whatever does not fit ends the program. */
#ifndef DATABASE_H
#define DATABASE_H

#include "runner.h"
#include "search/collection.h"

/* Any file of rows. `database` is what they will be compared with, or NULL. */
struct collection load_collection(const struct options *options, const char *path,
                                  const struct collection *database);

/* The values of --query. */
struct collection typed_collection(const struct options *options);

/* An index file as a resolved database. */
struct collection open_index_file(const char *path, bool skip_checksum);

/* A file of rows, or an index file. */
struct collection load_database(const struct options *options, const char *path);

/* Encodes the database and its queries alike, and gives the database the ids of --ids. `queries`
 * may be NULL. */
void resolve_database(const struct options *options, struct collection *database,
                      struct collection *queries);

/* After the library has refused a value, this ends the program if the value is one of these rows'.
 */
void blame_bad_value(const struct collection *rows, bitmill_metric metric);

/* Sets `database->index`. 0 leaves the device's share to the library. */
void put_on_device(struct runner *runner, struct collection *database, size_t max_device_bytes);

#endif
