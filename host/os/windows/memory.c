#include "os_memory.h"

#include "shared.h"

/* A view starts at a multiple of this, both in the file and in memory. */
static size_t granule_bytes(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwAllocationGranularity;
}

/* With INVALID_HANDLE_VALUE for a file, the paging file backs the view. */
static void *map_view(HANDLE file, size_t start, size_t bytes, bool is_writable) {
    size_t lead = start % granule_bytes(), first = start - lead, end = start + bytes;
    HANDLE mapping = CreateFileMappingW(file, NULL, is_writable ? PAGE_READWRITE : PAGE_READONLY,
                                        (DWORD)(end >> 32), (DWORD)end, NULL);
    char *view = mapping ? MapViewOfFile(mapping, is_writable ? FILE_MAP_WRITE : FILE_MAP_READ,
                                         (DWORD)(first >> 32), (DWORD)first, lead + bytes)
                         : NULL;
    if (!view)
        windows_failed();
    if (mapping)
        CloseHandle(mapping);
    return view ? view + lead : NULL;
}

void *os_map_file(int descriptor, size_t start, size_t bytes, enum os_mapping kind) {
    (void)kind;
    return map_view(handle_of(descriptor), start, bytes, false);
}

void *os_map_memory(size_t bytes) {
    return map_view(INVALID_HANDLE_VALUE, 0, bytes, true);
}

/* A writable mapping extends its file, and allocates the disk space at once. */
void *os_map_private_file(size_t bytes) {
    int descriptor = os_open_temporary(OS_LASTING);
    if (descriptor < 0)
        return NULL;
    void *view = map_view(handle_of(descriptor), 0, bytes, true);
    os_close(descriptor);
    return view;
}

void os_unmap(void *data, size_t bytes) {
    (void)bytes;
    UnmapViewOfFile((char *)data - (uintptr_t)data % granule_bytes());
}

/* Always succeeds, because Windows does not let a mapped file be truncated. */
bool os_prefault(const void *data, size_t bytes) {
    WIN32_MEMORY_RANGE_ENTRY range = {(void *)data, bytes};
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
    return true;
}

bool os_has_huge_pages(void) {
    return false;
}

void os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

size_t os_ram_bytes(void) {
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    return memory.ullTotalPhys;
}

size_t os_address_limit(void) {
    return SIZE_MAX;
}
