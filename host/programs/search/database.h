/* Opening a database, whether a file of rows or an index file, for any command that works on one:
 *
 *     struct collection database = load_database(options, path);
 *     settle_database(options, &database, &database);
 *     put_on_device(&runner, &database, 0);
 *
 * naming.h then finds its rows by name. Whatever does not fit ends the program. */
#ifndef DATABASE_H
#define DATABASE_H

#include "runner.h"
#include "search/settling.h"

/* Any file of rows. */
struct collection load_collection(const struct options *options, const char *path);

/* An index file as a settled database. */
struct collection open_index_file(const char *path, bool skip_checksum);

/* A file of rows, with the ids of --ids, or an index file. */
struct collection load_database(const struct options *options, const char *path);

/* Sets `database->index`. 0 leaves the device's share to the library. */
void put_on_device(struct runner *runner, struct collection *database, size_t max_device_bytes);

#endif
