/* Building a user's source. tests/cli/test_run.py has the results of the helpers themselves. */
#include "on_device.h"

#include <stdio.h>

static const char source[] = "#include <bitmill/bits.cl>\n"
                             "kernel void weigh(global uint *x) {\n"
                             "    *x = SCALE * bitmill_popcount32(*x);\n"
                             "}";

static bitmill_status build(bitmill_program_args args, cl_program *program) {
    args.struct_size = sizeof args;
    return bitmill_build_program(bitmill_context_opencl(context), &args, program, &outcome);
}

TEST(a_kernel_runs_with_the_headers) {
    cl_program program = NULL;
    assert_ok(build((bitmill_program_args){.source = source, .options = "-DSCALE=3"}, &program));
    cl_kernel kernel = clCreateKernel(program, "weigh", NULL);
    cl_command_queue queue = queue_with(0);
    uint32_t word = 0xF0F1;
    cl_mem buffer = buffer_of(&word, sizeof word);
    assert_cl(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    assert_cl(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    assert_cl(clFinish(queue));
    read_buffer(buffer, sizeof word, &word);
    assert_int_equal(word, 27);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

static void keep_log(void *user, const bitmill_build *done) {
    snprintf(user, 4 * KIB, "%s", done->log);
}

TEST(an_error_names_the_file_and_line) {
    char log[4 * KIB] = "";
    cl_program program = (cl_program)log;
    bitmill_program_args args = {
        .source = source, .name = "my kernel.cl", .on_build = keep_log, .user = log};
    assert_fails(build(args, &program), BITMILL_BUILD_FAILED, "my kernel.cl:3:");
    assert_null(program);
    assert_contains(log, "SCALE");

    /* Intel's compiler spells such a name in its own way, but it must not upset the build. */
    args.name = "a\\\"b.cl";
    assert_fails(build(args, &program), BITMILL_BUILD_FAILED, ":3:");
    assert_contains(log, "SCALE");
}

TEST(missing_arguments) {
    cl_program program = NULL;
    cl_context opencl = bitmill_context_opencl(context);
    bitmill_program_args args = {sizeof args, source};
    assert_rejected(build((bitmill_program_args){0}, &program), "args->source is NULL");
    assert_rejected(build(args, NULL), "program is NULL");
    assert_rejected(bitmill_build_program(NULL, &args, &program, &outcome),
                    "opencl_context is NULL");
    assert_rejected(bitmill_build_program(opencl, NULL, &program, &outcome), "args is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_runs_with_the_headers),
        cmocka_unit_test(an_error_names_the_file_and_line),
        cmocka_unit_test(missing_arguments),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
