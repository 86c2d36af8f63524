/* .npy headers that NumPy itself would not write. tests/cli/test_npy_files.py has those
 * it would. */
#include "npy.h"
#include "array_file.h"
#include "memory_file.h"
#include "testing.h"

#include <string.h>

#define HEADER(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape "}"

struct image {
    char bytes[1024];
    size_t size;
};

/* A version 1 file whose data bytes count up from 0. */
static struct image image_of(const char *header, size_t data_bytes) {
    struct image image;
    size_t length = strlen(header);
    image.size = (size_t)snprintf(image.bytes, sizeof image.bytes, NPY_MAGIC "%c%c%c%c%s", 1, 0,
                                  (int)(length & 255), (int)(length >> 8), header);
    for (size_t i = 0; i < data_bytes; i++)
        image.bytes[image.size++] = (char)i;
    return image;
}

static struct diagnosis load(struct image image, struct array *array) {
    struct memory_file file = memory_file(image.bytes, image.size);
    struct input input;
    assert_true(input_open(&input, file.path));
    array_file_load(&input, FORMAT_NPY, (struct array_request){.longest_row = SIZE_MAX}, array);
    input_close(&input);
    close(file.descriptor);
    return input.diagnosis;
}

static void assert_refused(struct image image, const char *reason) {
    struct diagnosis diagnosis = load(image, &(struct array){0});
    assert_contains(diagnosis.error, reason);
}

TEST(other_writers_spell_the_header_their_own_way) {
    static const char *const headers[] = {
        HEADER("'|u1'", "(2, 3)"),
        HEADER("'u1'", "(2L, 3L)"),
        HEADER("'<u1'", "( 2 , 3 , )") "      \n",
        "{\"shape\":(2,3),\"descr\":\"=u1\",\"fortran_order\":False,}",
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct array array = {0};
        struct diagnosis diagnosis = load(image_of(headers[i], 6), &array);
        assert_string_equal(diagnosis.error, "");
        assert_memory_equal(array.shape.extents, ((size_t[]){2, 3}), 2 * sizeof(size_t));
        assert_memory_equal(array.data, "\0\1\2\3\4\5", 6);
        array_free(&array);
    }
}

TEST(a_bad_header_is_refused_with_its_fault) {
    static const char *const cases[][2] = {
        {"", "malformed"},
        {"{'descr': '|u1', 'shape': (6,)}", "malformed"},
        {"{'descr': '|u1", "malformed"},
        {HEADER("'|u1'", "(-6,)"), "malformed .npy header, at '-6,)}'"},
        {HEADER("'<u3'", "(2,)"), "unknown type"},
        {HEADER("'<f1'", "(6,)"), "unknown type"},
        {HEADER("''", "(6,)"), "unknown type"},
        {HEADER("'|u1'", "(7,)"), "promises 7 bytes, uint8 (7,), but it holds 6: the file is cut"},
        {HEADER("'|u1'", "(5,)"), "save one array to a file"},
        {HEADER("'|u1'", "(4294967296, 4294967296, 6)"), "larger than any memory"},
        {HEADER("'|u1'", "(0, 99999999999999999999)"), "larger than any memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(image_of(cases[i][0], 6), cases[i][1]);
}

TEST(a_file_cut_anywhere_is_refused) {
    struct image image = image_of(HEADER("'<u2'", "(3,)"), 6);
    for (size_t data_start = image.size - 6; image.size-- > 0;)
        assert_refused(image, image.size < strlen(NPY_MAGIC) ? "is not a .npy file"
                              : image.size < data_start      ? "ends inside its .npy header"
                                                             : "cut short");
}

TEST(a_later_version_is_named) {
    struct image image = image_of(HEADER("'|u1'", "(6,)"), 6);
    image.bytes[strlen(NPY_MAGIC)] = 4;
    assert_refused(image, "is .npy version 4");
}

TEST(fortran_order_comes_out_in_c_order_in_pieces_of_any_size) {
    struct image image = image_of("{'descr':'|u1','fortran_order':True,'shape':(2,3,2)}", 12);
    static const uint8_t expected[] = {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
    struct memory_file file = memory_file(image.bytes, image.size);
    for (size_t piece = 1; piece <= sizeof expected; piece++) {
        struct input input;
        struct array_reader reader;
        uint8_t actual[sizeof expected] = {0};
        assert_true(input_open(&input, file.path) &&
                    array_file_open(&reader, &input, FORMAT_NPY, NULL));
        for (size_t at = 0; at < sizeof actual; at += piece)
            assert_true(
                array_reader_read(&reader, actual + at, smaller(piece, sizeof actual - at)));
        assert_memory_equal(actual, expected, sizeof expected);
        input_close(&input);
    }
    close(file.descriptor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_writers_spell_the_header_their_own_way),
        cmocka_unit_test(a_bad_header_is_refused_with_its_fault),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(a_later_version_is_named),
        cmocka_unit_test(fortran_order_comes_out_in_c_order_in_pieces_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
