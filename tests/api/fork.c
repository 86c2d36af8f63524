/* After fork, a call says why it cannot work, and nothing hangs or crashes. */
#include "on_device.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const uint8_t bytes[4] = {3, 1, 4, 1};
static bitmill_index *searched;
static bitmill_packed *packed;

static const bitmill_index_args index_args = {sizeof index_args, .rows = 4, .bits = 8,
                                              .input.host = bytes};
static const bitmill_pack_args pack_args = {sizeof pack_args, .type = BITMILL_U8, .rows = 1, .k = 4,
                                            .input.host = bytes};

static bitmill_status count_bits(void) {
    uint64_t total = 0;
    bitmill_popcount_args args = {sizeof args, .input.host = bytes, .rows = 1,
                                  .row_bytes = sizeof bytes, .counts.host = &total};
    return bitmill_popcount(context, &args, NULL, &outcome);
}

/* cmocka's assertions would run the remaining tests in the child. */
static void assert_true_in_child(bool (*claim)(void)) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(600); /* a hang is a failure */
        _exit(claim() ? 0 : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool is_refusal(bitmill_status status) {
    return status == BITMILL_DEVICE_FAILED && strstr(outcome.message, "was forked");
}

static bool all_calls_are_refused(void) {
    bitmill_context *made = NULL;
    bitmill_context_options adopting = {sizeof adopting,
                                        .opencl_context = bitmill_context_opencl(context)};
    uint64_t counts[4];
    bitmill_search_args search = {sizeof search, .index = searched, .all_pairs = true, .k = 1,
                                  .counts = counts};
    return is_refusal(bitmill_device_count(&(size_t){0}, &outcome)) &&
           is_refusal(bitmill_device_describe(0, &device, &outcome)) &&
           is_refusal(bitmill_context_create(NULL, &made, &outcome)) &&
           is_refusal(bitmill_context_create(&adopting, &made, &outcome)) &&
           is_refusal(count_bits()) &&
           is_refusal(bitmill_search(context, &search, NULL, &outcome)) &&
           is_refusal(bitmill_index_create(context, &index_args, &searched, NULL, &outcome)) &&
           is_refusal(bitmill_pack(context, &pack_args, &packed, NULL, &outcome));
}

static bool all_can_be_destroyed(void) {
    bitmill_index_destroy(searched);
    bitmill_packed_destroy(packed);
    bitmill_context_trim(context);
    bitmill_context_destroy(context);
    return true;
}

static bool works(void) {
    return bitmill_context_create(NULL, &context, &outcome) == BITMILL_OK &&
           count_bits() == BITMILL_OK;
}

TEST(a_child_works_if_the_parent_has_not_started_opencl) {
    assert_true_in_child(works);
}

TEST(otherwise_it_is_told_why_not_and_the_parent_goes_on) {
    open_context(NULL);
    assert_ok(count_bits());
    assert_ok(bitmill_index_create(context, &index_args, &searched, NULL, &outcome));
    assert_ok(bitmill_pack(context, &pack_args, &packed, NULL, &outcome));
    assert_true_in_child(all_calls_are_refused);
    assert_true_in_child(all_can_be_destroyed);
    assert_ok(count_bits());
    all_can_be_destroyed();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_works_if_the_parent_has_not_started_opencl),
        cmocka_unit_test(otherwise_it_is_told_why_not_and_the_parent_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
