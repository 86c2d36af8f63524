/* Programs, which compiler/compile.py builds. CMake defines COMPILER, the command that runs it, and
 * CACHE, the folder where it keeps what it makes. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *read_text(FILE *file) {
    char *text = NULL;
    size_t room = 0;
    if (getdelim(&text, &room, '\0', file) >= 0)
        return text;
    free(text);
    return needed(strdup(""), "memory");
}

/* Returns the path of the step's output, or NULL with the reason in the program's log. */
static char *run_compiler(cl_program program, const char *step, const char *text,
                          const char *settings) {
    char input[] = CACHE "/input-XXXXXX";
    FILE *file = needed(fdopen(mkstemp(input), "w"), "a file in " CACHE);
    fputs(text, file);
    fclose(file);

    char *command = NULL;
    if (asprintf(&command, "LD_PRELOAD= %s %s '%s' '%s' %s 2>&1", COMPILER, step, CACHE, input,
                 settings) < 0)
        command = NULL;
    /* NOLINTNEXTLINE(cert-env33-c): the shell splits the build options into words */
    FILE *compiler = needed(popen(needed(command, "memory"), "re"), "a process");
    char *reply = read_text(compiler);
    bool succeeded = pclose(compiler) == 0;
    unlink(input);
    free(command);
    if (succeeded)
        return reply;
    free(program->log);
    program->log = reply;
    return NULL;
}

static bool make_binary(cl_program program, const char *options) {
    char settings[4096];
    snprintf(settings, sizeof settings, "%u %s", simulated_capability(), options ? options : "");
    char *path = run_compiler(program, "source", program->source, settings);
    if (!path)
        return false;
    FILE *file = needed(fopen(path, "re"), path);
    free(program->binary);
    program->binary = read_text(file);
    fclose(file);
    free(path);
    return true;
}

bool load_library(cl_program program) {
    if (program->library || !program->binary)
        return program->library != NULL;
    char *path = run_compiler(program, "binary", program->binary, "");
    if (!path)
        return false;
    /* It is never closed: a launch may outlive its program. */
    program->library = dlopen(path, RTLD_NOW);
    if (!program->library) {
        free(program->log);
        program->log = needed(strdup(dlerror()), "memory");
    }
    free(path);
    return program->library != NULL;
}

static cl_program new_program(cl_int *errcode_ret) {
    cl_program program = needed(calloc(1, sizeof *program), "memory");
    program->references = 1;
    if (errcode_ret)
        *errcode_ret = CL_SUCCESS;
    return program;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    (void)context;
    cl_program program = new_program(errcode_ret);
    size_t bytes = 0;
    FILE *source = needed(open_memstream(&program->source, &bytes), "memory");
    for (cl_uint i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), source);
    fclose(source);
    return program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret) {
    (void)context, (void)num_devices, (void)device_list;
    cl_program program = new_program(errcode_ret);
    program->binary = needed(strndup((const char *)binaries[0], lengths[0]), "memory");
    if (binary_status)
        *binary_status = CL_SUCCESS;
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *),
                      void *user_data) {
    (void)num_devices, (void)device_list;
    bool built = !program->source || make_binary(program, options);
    /* A binary with marks is about to be patched, so compiling it now would be wasted. */
    if (built && !strstr(program->binary, "//@"))
        built = load_library(program);
    if (pfn_notify)
        pfn_notify(program, user_data);
    return built ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret) {
    (void)device;
    const char *log = program->log ? program->log : "";
    return param_name == CL_PROGRAM_BUILD_LOG ? ANSWER_TEXT(log) : CL_INVALID_VALUE;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
    size_t bytes = program->binary ? strlen(program->binary) + 1 : 0;
    if (param_name == CL_PROGRAM_BINARY_SIZES)
        return ANSWER(size_t, bytes);
    if (param_name != CL_PROGRAM_BINARIES || !param_value || bytes == 0)
        return CL_INVALID_VALUE;
    memcpy(*(char **)param_value, program->binary, bytes);
    return CL_SUCCESS;
}

cl_int clRetainProgram(cl_program program) {
    program->references++;
    return CL_SUCCESS;
}

cl_int clReleaseProgram(cl_program program) {
    if (--program->references > 0)
        return CL_SUCCESS;
    free(program->source);
    free(program->binary);
    free(program->log);
    free(program);
    return CL_SUCCESS;
}
