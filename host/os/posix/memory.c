#include "os_memory.h"

#include "basics.h"
#include "os_files.h"
#include "shared.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void *os_map_file(int descriptor, size_t start, size_t bytes, enum os_mapping kind) {
    size_t lead = start % page_bytes();
    char *page =
        mmap(NULL, lead + bytes, PROT_READ, kind == OS_MAP_SHARED ? MAP_SHARED : MAP_PRIVATE,
             descriptor, (off_t)(start - lead));
    return page == MAP_FAILED ? NULL : page + lead;
}

void *os_map_memory(size_t bytes) {
    void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return NULL;
    os_prefer_huge_pages(page, bytes);
    return page;
}

/* Allocates the file's disk space now. Otherwise a store to the mapping would raise SIGBUS on a
 * full disk. */
static bool allocate_file(int descriptor, size_t bytes) {
#ifdef __APPLE__
    return reserve_blocks(descriptor, bytes) && os_truncate(descriptor, bytes);
#else
    do
        errno = posix_fallocate(descriptor, 0, (off_t)bytes);
    while (errno == EINTR);
    return errno == 0;
#endif
}

void *os_map_private_file(size_t bytes) {
    int descriptor = os_open_temporary(OS_LASTING);
    if (descriptor < 0)
        return NULL;
    void *page = allocate_file(descriptor, bytes)
                     ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                     : MAP_FAILED;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return page == MAP_FAILED ? NULL : page;
}

void os_unmap(void *data, size_t bytes) {
    size_t lead = (uintptr_t)data % page_bytes();
    munmap((char *)data - lead, lead + bytes);
}

/* MADV_POPULATE_READ is faster than a page fault for every few pages. Linux before 5.14 lacks it,
 * and the pages are then faulted in as usual. */
bool os_prefault(const void *data, size_t bytes) {
    size_t lead = (uintptr_t)data % page_bytes();
#ifdef MADV_POPULATE_READ
    return madvise((char *)data - lead, lead + bytes, MADV_POPULATE_READ) == 0 || errno != EFAULT;
#else
    madvise((char *)data - lead, lead + bytes, MADV_WILLNEED);
    return true;
#endif
}

#ifdef MADV_HUGEPAGE
bool os_has_huge_pages(void) {
    return true;
}

void os_prefer_huge_pages(void *memory, size_t bytes) {
    size_t lead = (uintptr_t)memory % page_bytes();
    madvise((char *)memory - lead, lead + bytes, MADV_HUGEPAGE);
}

#else
bool os_has_huge_pages(void) {
    return false;
}

void os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}
#endif

size_t os_ram_bytes(void) {
    return size_product((size_t)sysconf(_SC_PHYS_PAGES), page_bytes());
}

size_t os_address_limit(void) {
    struct rlimit limit;
    bool is_set = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_set ? (size_t)limit.rlim_cur : SIZE_MAX;
}
