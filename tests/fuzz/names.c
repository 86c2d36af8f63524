/* A list of names must be refused, or give names that are each one field of one line. */
#include "names.h"
#include "memory_file.h"
#include "require.h"

static void check(const char *path, const char *name) {
    struct input input;
    struct names names = {0};
    bool opened = input_open(&input, path);
    input.name = name;
    bool loaded = opened && names_load(&input, &names);
    require_clear_outcome(&input, loaded);
    for (size_t i = 0; loaded && i < names.count; i++) {
        REQUIRE(*names.items[i] && !strpbrk(names.items[i], "\t\r\n"));
        REQUIRE(names.lines[i] > (i ? names.lines[i - 1] : 0));
        parse_row_number(names.items[i], &(uint64_t){0});
    }
    names_free(&names);
    input_close(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct memory_file file = memory_file(data, size);
    check(file.path, "names.txt");
    check(file.path, "names.csv");
    close(file.descriptor);
    return 0;
}
