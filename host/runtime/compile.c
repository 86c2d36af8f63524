/* Runs the driver's compiler on one source, through the binary cache where there is one. */
#include "compile.h"

#include "binary_cache.h"
#include "setup.h"
#include "side_job.h"

#include <stdlib.h>
#include <string.h>

static char *read_log(cl_program program, cl_device_id id, bitmill_error *error) {
    size_t bytes = 0;
    if (!OPENCL(error, clGetProgramBuildInfo, program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes))
        return NULL;
    char *log = allocate(error, bytes + 1, 1);
    if (log && bytes > 0)
        OPENCL(error, clGetProgramBuildInfo, program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    return log;
}

/* Returns the binary with a terminating zero, since NVIDIA's binary is PTX text. OpenCL returns one
 * binary for each device of the context, but only our device's was built. */
static char *read_binary(cl_program program, size_t *bytes, bitmill_error *error) {
    enum {
        MOST_CONTEXT_DEVICES = 64
    };
    size_t sizes[MOST_CONTEXT_DEVICES] = {0}, answered = 0, ours = 0;
    if (!OPENCL(error, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes,
                &answered))
        return NULL;
    while (ours + 1 < MOST_CONTEXT_DEVICES && sizes[ours] == 0)
        ours++;
    char *texts[MOST_CONTEXT_DEVICES] = {0};
    texts[ours] = allocate(error, sizes[ours] + 1, 1);
    if (texts[ours])
        OPENCL(error, clGetProgramInfo, program, CL_PROGRAM_BINARIES,
               answered / sizeof(size_t) * sizeof(char *), texts, NULL);
    *bytes = sizes[ours];
    return texts[ours];
}

static char *read_ptx(cl_program program, bitmill_error *error) {
    return read_binary(program, &(size_t){0}, error);
}

void blame_source(const char *name, const char *log, bitmill_error *error) {
    /* A warning may have the word too, as in the name of a file. */
    const char *line = strcasestr(log, "error:");
    line = line ? line : strcasestr(log, "error");
    line = line ? line : log;
    while (line > log && line[-1] != '\n')
        line--;
    fail(error, BITMILL_BUILD_FAILED, "kernel %s did not build: %.*s", name,
         (int)strcspn(line, "\n"), line);
}

/* If PoCL cannot write its kernel cache, that becomes the error. No other variant would build
 * either, so the status is not BITMILL_BUILD_FAILED. */
static void check_kernel_cache(const struct device *device, bitmill_error *error) {
    char fault[FAULT_BYTES];
    if (!find_cache_fault(device->info.platform, fault))
        return;
    *error = (bitmill_error){0};
    fail(error, BITMILL_DEVICE_FAILED, "%s", fault);
}

/* Returns the log, for the caller to free. */
static char *build_program(cl_program program, cl_device_id id, const bitmill_build *build,
                           bitmill_error *error) {
    cl_int code = clBuildProgram(program, 1, &id, build->options, NULL, NULL);
    bool rejected = code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BINARY ||
                    code == CL_INVALID_BUILD_OPTIONS;
    if (!rejected && !opencl_ok(error, code, "clBuildProgram"))
        return NULL;
    char *log = read_log(program, id, error);
    if (log && rejected)
        blame_source(build->name, log, error);
    return log;
}

static cl_program create_from_binary(const bitmill_context *context, const void *binary,
                                     size_t bytes, bitmill_error *error) {
    cl_int code = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithBinary(context->opencl, 1, &context->device.info.id, &bytes,
                                  &(const unsigned char *){binary}, NULL, &code);
    return opencl_ok(error, code, "clCreateProgramWithBinary") ? program : NULL;
}

/* NULL unless the cache has the program, and the driver accepts it. */
static cl_program load_cached(const bitmill_context *context, const struct cache_entry *entry,
                              const bitmill_build *build) {
    size_t bytes = 0;
    bitmill_error error = {0};
    void *binary = read_cache_entry(entry, &bytes);
    cl_program program = binary ? create_from_binary(context, binary, bytes, &error) : NULL;
    free(binary);
    if (!program)
        return NULL;
    free(build_program(program, context->device.info.id, build, &error));
    if (!error.status)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static void store_in_cache(const struct cache_entry *entry, cl_program program) {
    size_t bytes = 0;
    bitmill_error error = {0};
    char *binary = read_binary(program, &bytes, &error);
    if (!error.status && bytes > 0)
        write_cache_entry(entry, binary, bytes);
    free(binary);
}

/* Makes PTX from cl/lib/hopper.cl runnable: retargets it to sm_90a and takes off its "//@" marks.
 * Erasing a mark makes room for the extra "a", so the text is patched in place. */
static bool patch_for_hopper(char *ptx) {
    char *target = strstr(ptx, ".target sm_90"), *mark = target ? strstr(target, "//@") : NULL;
    if (!mark)
        return false;
    char *suffix = target + strlen(".target sm_90");
    for (char *at = mark; at; at = strstr(at, "//@"))
        memset(at, ' ', strlen("//@"));
    if (*suffix != 'a') {
        memmove(suffix + 1, suffix, (size_t)(mark - suffix));
        *suffix = 'a';
    }
    return true;
}

/* Replaces the program and its log with those of the patched PTX. */
static void rebuild_for_hopper(const bitmill_context *context, const bitmill_build *build,
                               char *ptx, cl_program *program, char **log, bitmill_error *error) {
    if (!patch_for_hopper(ptx)) {
        fail(error, BITMILL_BUILD_FAILED,
             "kernel %s: the driver's PTX has no marked sm_90 code to enable", build->name);
        return;
    }
    cl_program patched = create_from_binary(context, ptx, strlen(ptx) + 1, error);
    if (!patched)
        return;
    clReleaseProgram(*program);
    free(*log);
    *program = patched;
    *log = build_program(patched, context->device.info.id, build, error);
}

/* The arguments of an `on_build` callback, which must run on the application's thread. */
struct build_call {
    const bitmill_context_options *options;
    const bitmill_build *build;
};

static void call_on_build(void *argument) {
    const struct build_call *call = argument;
    call->options->on_build(call->options->user, call->build);
}

/* Returns the log, for the caller to free. `*program` is set even if the source did not build. */
static char *build_source(const bitmill_context *context, const bitmill_build *build,
                          bool may_cache, cl_program *program, bitmill_error *error) {
    struct cache_entry entry = {0};
    if (may_cache)
        find_cache_entry(&entry, &context->device, build->source, build->options);
    char *log = NULL;
    *program = load_cached(context, &entry, build);
    if (!*program) {
        cl_int code = CL_SUCCESS;
        *program = clCreateProgramWithSource(context->opencl, 1, &(const char *){build->source},
                                             NULL, &code);
        if (opencl_ok(error, code, "clCreateProgramWithSource"))
            log = build_program(*program, context->device.info.id, build, error);
        if (!error->status && entry.key)
            store_in_cache(&entry, *program);
    }
    free(entry.key);
    return log;
}

cl_program compile(const bitmill_context *context, const char *name, const char *source,
                   const char *options, const struct variant *variant, char **ptx,
                   bitmill_error *error) {
    double start = wall_seconds();
    bitmill_build build = {
        .struct_size = sizeof build, .name = name, .source = source, .options = options};
    cl_program program = NULL;
    char *log = build_source(context, &build, variant != NULL, &program, error);
    if (!program)
        return NULL;
    if (error->status)
        check_kernel_cache(&context->device, error);
    if (!error->status && context->device.info.ptx)
        *ptx = read_ptx(program, error);
    else if (log && context->device.info.ptx && strstr(log, "ptxas"))
        *ptx = read_ptx(program, &(bitmill_error){0}); /* for the assembler's errors */
    if (!error->status && *ptx && variant && variant->needs.wgmma)
        rebuild_for_hopper(context, &build, *ptx, &program, &log, error);

    build.log = log ? log : "";
    build.ptx = *ptx;
    build.succeeded = !error->status;
    build.seconds = wall_seconds() - start;
    if (context->options.on_build)
        on_calling_thread(call_on_build, &(struct build_call){&context->options, &build});
    free(log);
    if (build.succeeded)
        return program;
    clReleaseProgram(program);
    return NULL;
}
