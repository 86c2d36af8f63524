/* Mapped files and large blocks of memory. Failures leave their cause in errno. */
#ifndef OS_MEMORY_H
#define OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

enum os_mapping {
    OS_MAP_PRIVATE, /* later writes to the file may or may not be visible */
    OS_MAP_SHARED   /* later writes are visible. A few file systems refuse this */
};

/* Maps `bytes` of a file from any position `start`, for reading. The descriptor may then be closed.
 * Like the next two, it returns NULL on failure. */
void *os_map_file(int descriptor, size_t start, size_t bytes, enum os_mapping kind);

/* Zeroed memory, in huge pages where the system has them. */
void *os_map_memory(size_t bytes);

/* Zeroed memory that is backed by a file without a name in os_temporary_folder(OS_LASTING). So it
 * need not fit in RAM, and no other program can change it. */
void *os_map_private_file(size_t bytes);

/* Copies of rows that are larger than this go into such a file, since they may not fit in RAM. */
#define MOST_ROW_BYTES_IN_RAM ((size_t)32 << 20)

/* Releases memory from any of the os_map_* functions. */
void os_unmap(void *data, size_t bytes);

/* Faults in part of a mapped file with one call. Returns false if the system detects a disk error
 * or a truncated file. Touching those pages would then end the process. */
bool os_prefault(const void *data, size_t bytes);

/* Whether os_prefer_huge_pages has any effect on this system. */
bool os_has_huge_pages(void);
void os_prefer_huge_pages(void *memory, size_t bytes); /* `memory` may have any alignment */

size_t os_ram_bytes(void);

/* What ulimit -v allows, or SIZE_MAX. */
size_t os_address_limit(void);

#endif
