#include "testing.h"

#include <stdlib.h>
#include <string.h>

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

void *noise(size_t bytes, uint64_t seed) {
    unsigned char *memory = malloc(bytes + 1);
    assert_non_null(memory);
    for (size_t i = 0; i < bytes; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        memory[i] = (unsigned char)(seed >> 56);
    }
    return memory;
}
