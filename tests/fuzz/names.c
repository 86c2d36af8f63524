/* A list of names must be refused, or give names that are not empty, and one id for each row. */
#include "names.h"
#include "memory_file.h"
#include "require.h"

static void check(const char *path, const char *name, struct names_request request) {
    struct input input;
    struct names names = {0};
    bool opened = input_open(&input, path);
    input.name = name;
    bool loaded = opened && names_load(&input, request, &names);
    require_clear_outcome(&input, loaded);
    for (size_t i = 0; loaded && i < names.count; i++) {
        REQUIRE(*names.items[i] && (!request.are_ids || names.count == request.rows));
        REQUIRE(names.lines[i] > (i ? names.lines[i - 1] : 0));
        parse_row_number(names.items[i], &(uint64_t){0});
    }
    names_free(&names);
    input_close(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct memory_file file = memory_file(data, size);
    struct names_request ids = {.header = (enum header_hint)(size % 3), .are_ids = true, .rows = 2};
    check(file.path, "names.txt", (struct names_request){0});
    check(file.path, "names.csv", ids);
    ids.column = size % 2 ? "2" : "b";
    check(file.path, size % 5 ? "names.tsv" : "names", ids);
    close(file.descriptor);
    return 0;
}
