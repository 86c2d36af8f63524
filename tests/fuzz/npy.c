/* A .npy file must give the same elements whole and in pieces, or be refused. */
#include "npy.h"
#include "memory_file.h"
#include "require.h"

static void require_same_in_pieces(const char *path, const struct array *whole, size_t most) {
    struct input input;
    struct npy_reader reader;
    REQUIRE(input_open(&input, path) && npy_open(&reader, &input));
    size_t bytes = whole->type.bytes;
    void *piece = calloc(most, bytes);
    for (size_t done = 0; done < whole->count; done += most) {
        size_t count = smaller(most, whole->count - done);
        REQUIRE(piece && npy_read(&reader, piece, count));
        REQUIRE(!memcmp(piece, (const char *)whole->data + done * bytes, count * bytes));
    }
    free(piece);
    input_close(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct memory_file file = memory_file(data, size);
    struct input input;
    struct array array = {0};
    bool loaded = input_open(&input, file.path) && npy_load(&input, &array);
    require_clear_outcome(&input, loaded);
    if (loaded) {
        REQUIRE(array.count == shape_count(&array.shape) && array.count * array.type.bytes < size);
        for (size_t i = 0; i < array.count; i++) {
            uint64_t bits = 0;
            bool negative = false;
            if (array_integer(&array, i, &bits, &negative))
                REQUIRE(negative == (array_real(&array, i) < 0));
        }
        require_same_in_pieces(file.path, &array, 1 + data[size - 1] % 8);
    }
    array_free(&array);
    input_close(&input);
    close(file.descriptor);
    return 0;
}
