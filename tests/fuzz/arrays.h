/* What the fuzz targets of array formats demand: the same elements from a file, through gzip, which
 * makes it a stream, and in pieces; or a clear refusal. */
#ifndef ARRAYS_H
#define ARRAYS_H

#include "array_file.h"
#include "gzip.h"
#include "memory_file.h"
#include "require.h"

#include <zlib.h>

static inline struct memory_file gzipped_file(const uint8_t *data, size_t size) {
    struct memory_file file = memory_file("", 0);
    gzFile packed = gzdopen(dup(file.descriptor), "wb0");
    REQUIRE(packed && gzfwrite(data, 1, size, packed) == size && gzclose(packed) == Z_OK);
    return file;
}

static inline bool load_from(struct memory_file file, bool unpacks, enum file_format format,
                             struct array_request request, struct array *array) {
    struct input input;
    bool loaded = input_open(&input, file.path) && (!unpacks || gzip_unpack(&input)) &&
                  array_file_load(&input, format, request, array);
    require_clear_outcome(&input, loaded);
    input_close(&input);
    return loaded;
}

static inline void require_same_in_pieces(const char *path, enum file_format format,
                                          const char *name, const struct array *whole,
                                          size_t most) {
    struct input input;
    struct array_reader reader;
    REQUIRE(input_open(&input, path) && array_file_open(&reader, &input, format, name));
    size_t bytes = whole->type.bytes;
    void *piece = calloc(most, bytes);
    for (size_t done = 0; done < whole->count && !reader.layout.is_bfloat16; done += most) {
        size_t count = smaller(most, whole->count - done);
        REQUIRE(piece && array_reader_read(&reader, piece, count));
        REQUIRE(!memcmp(piece, (const char *)whole->data + done * bytes, count * bytes));
    }
    free(piece);
    input_close(&input);
}

static inline void require_sound_array(const uint8_t *data, size_t size, enum file_format format,
                                       struct array_request request) {
    struct memory_file plain = memory_file(data, size), packed = gzipped_file(data, size);
    struct array array = {0}, streamed = {0};
    bool loaded = load_from(plain, false, format, request, &array);
    bool was_streamed = load_from(packed, true, format, request, &streamed);
    REQUIRE(loaded == was_streamed || format == FORMAT_NPZ); /* a stream's start is checked too */
    if (loaded && was_streamed) {
        REQUIRE(array.count == shape_count(&array.shape) && array.count == streamed.count);
        REQUIRE(!memcmp(array.data, streamed.data, smaller(array.count * array.type.bytes, MIB)));
        for (size_t i = 0; i < smaller(array.count, KIB); i++) {
            uint64_t bits = 0;
            bool negative = false;
            if (array_integer(&array, i, &bits, &negative))
                REQUIRE(negative == (array_real(&array, i) < 0));
        }
    }
    if (loaded && (format == FORMAT_NPY || is_archive(format)))
        require_same_in_pieces(plain.path, format, request.name, &array, 1 + data[size - 1] % 8);
    array_free(&array);
    array_free(&streamed);
    close(plain.descriptor);
    close(packed.descriptor);
}

#endif
