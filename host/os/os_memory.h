/* Mapped files and large blocks of memory. Failures leave their cause in errno. */
#ifndef OS_MEMORY_H
#define OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

enum os_mapping {
    OS_MAP_PRIVATE, /* later writes to the file may or may not show */
    OS_MAP_SHARED   /* they show. A few file systems refuse this */
};

/* Maps `bytes` of a file from any position `start`, for reading. The descriptor may then be closed.
 * Like the next two, it returns NULL on failure. */
void *os_map_file(int descriptor, size_t start, size_t bytes, enum os_mapping kind);

/* Zeroed memory, in huge pages where the system has them. */
void *os_map_memory(size_t bytes);

/* Zeroed memory that is backed by a file without a name in os_temporary_folder(OS_LASTING). So it
 * need not fit in RAM, and no other program can change it. */
void *os_map_private_file(size_t bytes);

/* A larger copy of rows that may not fit in RAM goes into such a file. */
#define MOST_ROW_BYTES_IN_RAM ((size_t)32 << 20)

/* Releases what any of the three returned. */
void os_unmap(void *data, size_t bytes);

/* Maps the pages of part of a mapped file in one step. Returns false if the disk has failed or the
 * file was cut short, where the system can tell: touching those pages would end the process. */
bool os_prefault(const void *data, size_t bytes);

/* Whether the next function has any effect on this system. */
bool os_has_huge_pages(void);
void os_prefer_huge_pages(void *page, size_t bytes);

size_t os_ram_bytes(void);

/* What ulimit -v allows, or SIZE_MAX. */
size_t os_address_limit(void);

#endif
