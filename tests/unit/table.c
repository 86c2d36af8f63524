/* Text tables as people save them: each gives the clean file's numbers, or names the cause. */
#include "table.h"
#include "memory_file.h"
#include "number.h"
#include "testing.h"

#include <math.h>
#include <string.h>

struct loaded {
    struct array array;
    struct diagnosis diagnosis;
};

static struct loaded load_bytes(const char *text, size_t bytes, struct table_hints hints) {
    struct memory_file file = memory_file(text, bytes);
    struct input input;
    struct array array = {0};
    assert_true(input_open(&input, file.path));
    table_load(&input, hints, &array);
    input_close(&input);
    close(file.descriptor);
    return (struct loaded){array, input.diagnosis};
}

static struct loaded load_hinted(const char *text, char decimal_mark, enum header_hint header) {
    return load_bytes(text, strlen(text), (struct table_hints){decimal_mark, header});
}

static struct loaded load(const char *text) {
    return load_hinted(text, 0, HEADER_UNSAID);
}

/* Frees the array. */
static void assert_holds(struct loaded loaded, size_t rows, size_t columns, const double *values) {
    assert_string_equal(loaded.diagnosis.error, "");
    assert_int_equal(loaded.array.shape.extents[0], rows);
    assert_int_equal(loaded.array.shape.extents[1], columns);
    for (size_t i = 0; i < rows * columns; i++)
        assert_true(array_real(&loaded.array, i) == values[i]);
    array_free(&loaded.array);
}

static const double clean[] = {1.5, -2, 3000, 0.25};

TEST(every_spelling_gives_the_clean_result) {
    static const char *const texts[] = {
        "1.5,-2\n3000,0.25\n",
        "1.5,-2\n3000,0.25",
        "1.5,-2\r\n3000,0.25\r\n",
        "1.5,-2\r3000,0.25\r",
        "\uFEFF1.5,-2\n3000,0.25\n",
        "1.5, -2\n 3000 , 0.25 \n",
        "1,5;-2\n3000;0,25\n",
        "1.5;-2\n3000;0.25\n",
        "1.5\t-2\n3000\t0.25\n",
        "1,5\t-2\n3000\t0,25\n",
        "   1.5    -2\n3000   0.25\n",
        "1,5 -2\n3000 0,25\n",
        "\"1.5\",\"-2\"\n\"3000\",\"0.25\"\n",
        "\"1,5\",-2\n3000,\"0,25\"\n",
        "1.5,-2,\n3000,0.25,,\n",
        "1.5 -2;\n3000 0.25;\n",
        "1.5\t-2\t\n3000\t0.25\t\n",
        ",,\n1.5,-2\n\n  \n3000,0.25\n,,\n",
        "# made by hand; 2 x 2\n1.5,-2 # first\n#7,8\n3000,0.25\n\"# last\"\n",
        "% run\n% 7\n1.5 -2\n3000 0.25\n",
        "1.5 -2 # first\n3000 0.25 # 7 8\n",
        "# name: A\n# type: matrix\n# rows: 2\n 1.5 -2\n 3000 0.25\n",
        "+15e-1,\u22122\n0xBB8,.25\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct loaded loaded = load(texts[i]);
        assert_string_equal(loaded.diagnosis.note, "");
        assert_holds(loaded, 2, 2, clean);
    }
}

TEST(what_is_left_out_gets_a_note) {
    static const char *const cases[][2] = {
        {"x,y\n1.5,-2\n3000,0.25\n", "line 1, 'x,y', is the header"},
        {"info,nancy\n1.5,-2\n3000,0.25\n", "line 1"},
        {"\"a, b\",\"#c\"\n1.5,-2\n3000,0.25\n", "line 1"},
        {"Run 7; final\n\nx1 x2\n1.5 -2\n3000 0.25\n", "the title 'Run 7; final' was left out"},
        {"Na,K\n1.5,-2\n3000,0.25\n", "line 1"},
        {"sep=;\n1,5;-2\n3000;0,25\n", "'sep=;'"},
        {"x,id,y\n1.5,7,-2\n3000,8,0.25\n", "column 2 ('id') holds row labels"},
        {"x,y\n1.5,-2\n,\n3000,0.25\n", "header; rows of empty cells, such as line 3, were left"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct loaded loaded = load(cases[i][0]);
        assert_contains(loaded.diagnosis.note, cases[i][1]);
        assert_holds(loaded, 2, 2, clean);
    }
}

TEST(a_matrix_without_a_header_is_all_numbers) {
    assert_holds(load("0 1\n-5 7\n"), 2, 2, (double[]){0, 1, -5, 7});
    assert_holds(load("0,1\n1,0\n"), 2, 2, (double[]){0, 1, 1, 0});
    assert_holds(load("1,5\n-2,25\n"), 2, 2, (double[]){1, 5, -2, 25});
    assert_holds(load("x,y\n0,1\n2,05\n"), 2, 2, (double[]){0, 1, 2, 5});
    assert_holds(load("#1,2\n#3,4\n5,6\n"), 1, 2, (double[]){5, 6});
}

TEST(a_header_that_is_named_is_left_out_once) {
    static const char *const texts[] = {
        "0,1\n1.5,-2\n3000,0.25\n",
        "Sales\n2025,2026\n1.5,-2\n3000,0.25\n",
        "x,2\n1.5,-2\n3000,0.25\n",
        "x,y\n1.5,-2\n3000,0.25\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_holds(load_hinted(texts[i], 0, HEADER_PRESENT), 2, 2, clean);
    assert_holds(load_hinted("0,1\n0.5,7.0", 0, HEADER_ABSENT), 2, 2, (double[]){0, 1, 0.5, 7});
}

TEST(a_named_header_is_no_row_where_another_line_could_be_it) {
    static const char *const texts[] = {
        "# x,y\n1.5,-2\n3000,0.25\n",
        "# x y\n1.5,-2\n3000,0.25\n",
        "x,y,z\n1.5,-2,\n3000,0.25,\n",
        "mass (kg) length (m)\n1.5 -2\n3000 0.25\n",
        "# by hand, in May, at home\nx,y\n1.5,-2\n3000,0.25\n",
        "# exported on a Monday\n2025,2026\n1.5,-2\n3000,0.25\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_holds(load_hinted(texts[i], 0, HEADER_PRESENT), 2, 2, clean);
    struct loaded loaded = load_hinted("# by hand\n2025,2026\n1.5,-2\n", 0, HEADER_PRESENT);
    assert_contains(loaded.diagnosis.error, "could be the comment in line 1, or line 2");
}

TEST(row_labels_are_left_out_with_a_note) {
    static const char *const texts[] = {
        ",a,b\n0,1.5,-2\n1,3000,0.25\n",
        ",0,1\n7,1.5,-2\n3,3000,0.25\n",
        "\ta\tb\n0\t1.5\t-2\n1\t3000\t0.25\n",
        " a b\n4 1.5 -2\n9 3000 0.25\n",
        "a,b\n4,1.5,-2\n9,3000,0.25\n",
        "0,1\n0,1.5,-2\n1,3000,0.25\n",
        "        a     b\n0     1.5    -2\n1  3000.0  0.25",
        "Unnamed: 0,a,b\n0,1.5,-2\n1,3000,0.25\n",
        ",Unnamed: 0,a,b\n0,0,1.5,-2\n1,1,3000,0.25\n",
        ",a,b\n2024-01-01,1.5,-2\n2024-01-02,3000,0.25\n",
        "name,a,b\nrun 1,1.5,-2\nrun 2,3000,0.25\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",3000,0.25\n",
        "\"\";\"V1\";\"V2\"\n\"1\";1,5;-2\n\"2\";3000;0,25\n",
        "\"a\" \"b\"\n\"5\" 1.5 -2\n\"3\" 3000 0.25\n",
        "V1 V2\n1 1.5 -2\n2 3000 0.25\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct loaded loaded = load(texts[i]);
        assert_contains(loaded.diagnosis.note, "holds row labels");
        assert_holds(loaded, 2, 2, clean);
    }
}

TEST(a_first_column_that_only_counts_stays_until_it_is_named) {
    const char *text = "0,1.5,-2\n1,3000,0.25\n";
    assert_holds(load(text), 2, 3, (double[]){0, 1.5, -2, 1, 3000, 0.25});
    assert_holds(load_bytes(text, strlen(text), (struct table_hints){.id_column = "1"}), 2, 2,
                 clean);
    assert_holds(load("Results\n1 2\n2 4\n"), 2, 2, (double[]){1, 2, 2, 4});
}

TEST(the_type_widens_however_late_a_cell_needs_it) {
    enum {
        ROWS = 3 * PREVIEW_LINES
    };
    static char text[3 * ROWS + 8];
    for (size_t row = 0; row < ROWS; row++)
        snprintf(text + 3 * row, 8, "%s", row + 1 < ROWS ? "-7\n" : "0.5\n");
    struct array array = load(text).array;
    assert_int_equal(array.count, ROWS);
    assert_true(array_real(&array, 0) == -7 && array_real(&array, ROWS - 1) == 0.5);
    array_free(&array);
}

TEST(decimals_round_as_strtod_does) {
    enum {
        COUNT = 100000
    };
    static char text[32 * COUNT];
    static double values[COUNT];
    uint64_t seed = 1;
    char *end = text;
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        double value = ((double)(seed >> 11) / 0x1p47 - 32) * pow(10, -(i % 11));
        int length = snprintf(end, 32, i % 3 ? "%.*f\n" : "%.*e\n", 1 + i % 23, value);
        values[i] = strtod(end, NULL);
        end += length;
    }
    assert_holds(load(text), COUNT, 1, values);
    /* Halfway between two doubles, and just beyond. */
    assert_holds(load("4503599627370496.5 4503599627370497.5 4503599627370496.501"), 1, 3,
                 (double[]){0x1p52, 0x1p52 + 2, 0x1p52 + 1});
}

TEST(a_refusal_names_the_line_and_the_cause) {
    static const char *const cases[][2] = {
        {"", "holds no numbers"},
        {"x,y\n", "holds no numbers"},
        {"1,2\n3\n", "line 2, '3', has 1 cell, but line 1 has 2"},
        {"1,2\n3,4\n```\n", "line 3, '```'"},
        {"1,,2\n", "line 1, cell 2 is empty"},
        {"1\t\t2\n", "line 1, cell 2 is empty"},
        {"1,2\n3,4x\n", "line 2, cell 2: '4x' is not a number"},
        {"x,2\n3,4\n", "line 1, cell 1: 'x'"},
        {"1,2\n3,5\"7\n", "'5\"7' is not a number"},
        {"1,1e999\n", "'1e999'"},
        {"1,2\nTotal,3\n", "line 2, cell 1: 'Total'"},
        {"v\nn/a\n2\n", "line 2, cell 1: 'n/a'"},
        {"(3)\n2\n", "line 1, cell 1: '(3)'"},
        {"\xEF\xBC\x91\n2\n", "line 1, cell 1"},
        {"NA,NA\n1,2\n", "line 1, cell 1: 'NA'"},
        {"v\n#DIV/0!\n2\n", "line 2, cell 1: '#DIV/0!'"},
        {"1;2\n#WERT!;4\n", "line 2, cell 1: '#WERT!'"},
        {"1,#N/A\n", "line 1, cell 2: '#N/A'"},
        {"1.234;5\n", "line 1: '1.234' could be a fraction or thousands; pass --decimal point"},
        {"7\t8.000\n", "line 1: '8.000' could be a fraction or thousands"},
        {"7,\"8,000\"\n", "'8,000' could be a fraction or thousands; pass --decimal comma"},
        {"1,5;2\n3.5;4\n", "line 2 has '3.5' and line 1 has '1,5'"},
        {"2024,May\n5,2\n", "'May' is not a number; if that is a header, pass --header"},
        {"a,1,2\nb,3,4\nc,5\n", "line 3, 'c,5', has 2 cells, but line 1 has 3"},
        {"0,1\n0.5,7.0\n", "line 1, '0,1', could be a row or a header; pass --header yes"},
        {"0,1\n-5,7\n", "line 1, '0,1', could be a row or a header"},
        {"0\n1e-05\n", "line 1, '0', could be a row or a header"},
        {"Test data\n4 1 2\n9 3 5\n",
         "could be a title, or a header with no name for the row labels"},
        {"1\n2,3,4\n5,6,7\n", "line 1, '1', has 1 cell, and line 2, '2,3,4', has 3"},
        {"# name: A\n# type: sparse matrix\n# nnz: 2\n1 1 3\n2 2 5\n", "Octave's text format"},
        {"# name: A\n# type: diagonal matrix\n3\n5\n", "Octave's text format"},
        {"# name: A\n# type: matrix\n# ndims: 3\n 1 1 2\n 5\n 6\n", "Octave's text format"},
        {"# name: A\n# type: matrix\n 1 2\n\n# name: B\n# type: matrix\n 3 4\n",
         "Octave's text format"},
        {"1,5\n2,05\n", "line 2: '2,05' could be one number or two; pass --decimal comma"},
        {"x\n-0,5\n1,5E-03\n", "line 2: '-0,5' could be one number or two"},
        {"1,5\n2\n", "but line 1 has 2; for decimal commas, pass --decimal comma"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct loaded loaded = load(cases[i][0]);
        assert_contains(loaded.diagnosis.error, cases[i][1]);
    }
    struct loaded utf16 = load_bytes("\xFF\xFE\x31\0,\0\x32\0", 8, (struct table_hints){0});
    assert_contains(utf16.diagnosis.error, "save it as UTF-8");
}

TEST(three_decimals_are_a_fraction_where_the_mark_is_the_usual_one) {
    static const char *const texts[] = {"1.125,2", "1.125 2", "1,125;2", "1.125\t2.000"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_holds(load(texts[i]), 1, 2, (double[]){1.125, 2});
}

TEST(a_named_decimal_mark_resolves_the_ambiguity) {
    assert_holds(load_hinted("1.125;2", '.', HEADER_UNSAID), 1, 2, (double[]){1.125, 2});
    assert_holds(load_hinted("1,125\t2", ',', HEADER_UNSAID), 1, 2, (double[]){1.125, 2});
    assert_holds(load_hinted("1,5\n2,05\n3", ',', HEADER_UNSAID), 3, 1, (double[]){1.5, 2.05, 3});
    assert_holds(load_hinted("1,5\n2,05", '.', HEADER_UNSAID), 2, 2, (double[]){1, 5, 2, 5});
}

TEST(integers_keep_all_64_bits) {
    struct array array = load("18446744073709551615 0b101 0o17 010").array;
    assert_int_equal(array.type.kind, 'u');
    assert_memory_equal(array.data, ((uint64_t[]){UINT64_MAX, 5, 15, 10}), 32);
    array_free(&array);
    array = load("-9223372036854775808 9007199254740993").array;
    assert_memory_equal(array.data, ((int64_t[]){INT64_MIN, 9007199254740993}), 16);
    array_free(&array);
}

TEST(an_integer_that_a_float_may_have_rounded_is_not_passed_off_as_exact) {
    struct array array = load("9007199254740991 9007199254740993 1.0").array;
    uint64_t bits = 0;
    assert_true(array_integer(&array, 0, &bits, &(bool){false}));
    assert_int_equal(bits, 9007199254740991);
    assert_false(array_integer(&array, 1, &bits, &(bool){false}));
    array_free(&array);
}

TEST(infinity_and_nan_are_numbers_even_in_the_first_row) {
    struct array array = load("NaN,-Infinity\n1,inf\n").array;
    assert_int_equal(array.count, 4);
    assert_true(isnan(array_real(&array, 0)) && array_real(&array, 1) == -INFINITY);
    array_free(&array);
}

TEST(near_misses_are_no_integers) {
    static const char *const texts[] = {"",
                                        "-",
                                        "0x",
                                        "--1",
                                        "0x-1",
                                        " 1",
                                        "0x0x1",
                                        "1.0",
                                        "0b12",
                                        "18446744073709551616",
                                        "-9223372036854775809"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(parse_integer(texts[i], &(uint64_t){0}, &(bool){false}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_clean_result),
        cmocka_unit_test(what_is_left_out_gets_a_note),
        cmocka_unit_test(a_matrix_without_a_header_is_all_numbers),
        cmocka_unit_test(a_header_that_is_named_is_left_out_once),
        cmocka_unit_test(a_named_header_is_no_row_where_another_line_could_be_it),
        cmocka_unit_test(row_labels_are_left_out_with_a_note),
        cmocka_unit_test(a_first_column_that_only_counts_stays_until_it_is_named),
        cmocka_unit_test(the_type_widens_however_late_a_cell_needs_it),
        cmocka_unit_test(decimals_round_as_strtod_does),
        cmocka_unit_test(a_refusal_names_the_line_and_the_cause),
        cmocka_unit_test(three_decimals_are_a_fraction_where_the_mark_is_the_usual_one),
        cmocka_unit_test(a_named_decimal_mark_resolves_the_ambiguity),
        cmocka_unit_test(integers_keep_all_64_bits),
        cmocka_unit_test(an_integer_that_a_float_may_have_rounded_is_not_passed_off_as_exact),
        cmocka_unit_test(infinity_and_nan_are_numbers_even_in_the_first_row),
        cmocka_unit_test(near_misses_are_no_integers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
