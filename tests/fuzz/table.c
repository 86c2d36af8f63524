/* A text table must be refused, or give numbers that survive being written and read again. */
#include "table.h"
#include "memory_file.h"
#include "require.h"
#include "writer.h"

#include <math.h>

static bool load(const void *text, size_t size, struct table_hints hints, struct array *array) {
    struct memory_file file = memory_file(text, size);
    struct input input;
    bool loaded = input_open(&input, file.path) && table_load(&input, hints, array);
    require_clear_outcome(&input, loaded);
    input_close(&input);
    close(file.descriptor);
    return loaded;
}

static void require_round_trip(const struct array *array, const char *name) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    struct writer_fault fault = {""};
    struct writer writer = writer_start(file, name, array->type, &array->shape, &fault);
    writer_append(&writer, array->data, array->count);
    fclose(file);

    struct array again = {0};
    REQUIRE(load(text, size, (struct table_hints){'.', HEADER_ABSENT}, &again));
    REQUIRE(again.count == array->count && again.shape.extents[0] == array->shape.extents[0]);
    for (size_t i = 0; i < array->count; i++) {
        double before = array_real(array, i), after = array_real(&again, i);
        REQUIRE(before == after || (isnan(before) && isnan(after)));
    }
    array_free(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"out.csv", "out.tsv", "out.txt"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct array array = {0};
        if (load(data, size, (struct table_hints){".,"[i], (enum header_hint)((i + size) % 3)},
                 &array)) {
            REQUIRE(array.count > 0 && array.count == shape_count(&array.shape));
            require_round_trip(&array, names[(i + size) % COUNT_OF(names)]);
        }
        array_free(&array);
    }
    return 0;
}
