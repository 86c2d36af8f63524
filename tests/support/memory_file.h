/* Bytes as a file that the readers can open. */
#ifndef MEMORY_FILE_H
#define MEMORY_FILE_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct memory_file {
    int descriptor; /* for the caller to close */
    char path[32];
};

static inline struct memory_file memory_file(const void *bytes, size_t size) {
    struct memory_file file = {memfd_create("input", 0)};
    if (write(file.descriptor, bytes, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.descriptor);
    return file;
}

#endif
