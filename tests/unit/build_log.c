/* NVIDIA's messages, in the forms that driver 580 gives them. */
#include "build_log.h"
#include "testing.h"

#include <stdlib.h>

static const char ptx[] = "\t.loc\t2 40 0\n"
                          "\tfirst;\n"
                          "\t.loc\t1 5 0\n"
                          "\t.local .b8 depot[8];\n"
                          "\tbsmad.u32 %r1;\n"
                          "\t.loc\t1 9 0\n"
                          "\t.file\t1 \"/home/own/a.cl\"\n"
                          "\t.file\t2 \"/home/<kernel>\"\n";

static void assert_becomes(const char *log, const char *expected) {
    char *text = with_source_lines(log, ptx, "own/a.cl", 100, &(bitmill_error){0});
    assert_string_equal(text, expected);
    free(text);
}

TEST(the_compilers_lines_count_from_the_users_file) {
    assert_becomes("<kernel>:104:19: error: no\n  x = oops;\n<kernel>:100:1: note: here",
                   "own/a.cl:4:19: error: no\n  x = oops;\n<kernel>:100:1: note: here");
}

TEST(the_assemblers_lines_lead_back_to_the_source) {
    assert_becomes("ptxas application ptx input, line 5; error   : Not a name\nptxas fatal\n",
                   "own/a.cl:5: error   : Not a name\nptxas fatal\n");
    const char *in_a_header = "ptxas application ptx input, line 2; error   : Other";
    assert_becomes(in_a_header, in_a_header);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_compilers_lines_count_from_the_users_file),
        cmocka_unit_test(the_assemblers_lines_lead_back_to_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
