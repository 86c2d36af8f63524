/* Opening a database, whether a file of rows or an index file, for any command that works on one:
 *
 *     struct collection database = load_database(options, path);
 *     resolve_database(options, &database, NULL);
 *     put_on_device(&runner, &database, 0);
 *
 * naming.h then finds its rows by id. These functions exit on bad input. */
#ifndef DATABASE_H
#define DATABASE_H

#include "runner.h"
#include "search/collection.h"

/* Loads a file of rows. `database` is what they will be compared with, or NULL. */
struct collection load_collection(const struct options *options, const char *path,
                                  const struct collection *database);

/* Parses the values of --query. */
struct collection typed_collection(const struct options *options);

/* Opens an index file, whose encoding is already resolved. */
struct collection open_index_file(const char *path, bool skip_checksum);

/* Loads a file of rows or an index file. */
struct collection load_database(const struct options *options, const char *path);

/* Encodes the database and its queries alike, and gives the database the ids of --ids. `queries`
 * may be NULL. */
void resolve_database(const struct options *options, struct collection *database,
                      struct collection *queries);

/* Call this after the library rejected a value. If these rows hold such a value, it exits with a
 * message that locates the value. */
void report_bad_value(const struct collection *rows, bitmill_metric metric);

/* Sets `database->index`. If `max_device_bytes` is 0, the library chooses the limit. */
void put_on_device(struct runner *runner, struct collection *database, size_t max_device_bytes);

#endif
