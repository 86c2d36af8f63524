/* Finding an instruction in the driver's PTX. */
#include "ptx_checks.h"
#include "testing.h"

TEST(an_instruction_counts_only_outside_comments) {
    assert_true(ptx_uses("// begin inline asm\n\tpopc.b32 %r1, %r2;\n", "popc.b32"));
    assert_false(ptx_uses("\tadd.s32 %r1, %r2, 1; // popc.b32\n", "popc.b32"));
    assert_false(ptx_uses("// popc.b32", "popc.b32"));
}

TEST(any_of_several_will_do) {
    assert_true(ptx_uses("redux.sync.add.u32", "shfl.sync|redux.sync"));
    assert_true(ptx_uses("shfl.sync.bfly.b32", "shfl.sync|redux.sync"));
    assert_false(ptx_uses("bar.sync 0;", "shfl.sync|redux.sync"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_instruction_counts_only_outside_comments),
        cmocka_unit_test(any_of_several_will_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
