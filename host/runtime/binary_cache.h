/* Program binaries on the disk, for drivers that have no cache of their own.
 *
 * The cache only saves time. Whatever goes wrong with it, the program is built from its source, and
 * nothing is reported. */
#ifndef BINARY_CACHE_H
#define BINARY_CACHE_H

#include "device.h"
#include "os_files.h"

/* Where one program is cached. */
struct cache_entry {
    char *key; /* all that the binary depends on; NULL if this build is not cached */
    char folder[OS_PATH_BYTES], path[OS_PATH_BYTES + 32];
};

/* The source must include no files. Free `entry->key` afterwards. */
void find_cache_entry(struct cache_entry *entry, const struct device *device, const char *source,
                      const char *options);

/* Returns the binary, for the caller to free, or NULL if it is missing or damaged. */
void *read_cache_entry(const struct cache_entry *entry, size_t *bytes);

void write_cache_entry(const struct cache_entry *entry, const void *binary, size_t bytes);

#endif
