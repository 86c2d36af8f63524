/* Builds a user's source with the public headers of cl/bitmill/. */
#include "build_log.h"
#include "compile.h"
#include "sources.h"

#include <bitmill/program.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_FOLDER "bitmill/"
#define UTF8_MARK "\xEF\xBB\xBF"

static char *skip_blanks(char *text) {
    return text + strspn(text, " \t");
}

/* Overwrites each directive that includes this header with spaces. Returns whether there was one.
 */
static bool erase_includes(char *source, const char *header) {
    size_t length = strlen(header);
    bool found = false;
    for (char *hash = strchr(source, '#'); hash; hash = strchr(hash + 1, '#')) {
        char *word = skip_blanks(hash + 1);
        if (strncmp(word, "include", strlen("include")) != 0)
            continue;
        char *path = skip_blanks(word + strlen("include"));
        char closer = *path == '<' ? '>' : '"';
        if ((*path == '<' || *path == '"') && !strncmp(path + 1, header, length) &&
            path[length + 1] == closer) {
            memset(hash, ' ', (size_t)(path + length + 2 - hash));
            found = true;
        }
    }
    return found;
}

/* Appends to text that has room for it, and returns the new end. The name goes between quotes. */
static char *append_file_name(char *end, const char *name) {
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            *end++ = '\\';
        *end++ = (char)((unsigned char)*name < ' ' ? '?' : *name);
    }
    return end;
}

/* The headers come first and the user's text follows whole, so that its lines keep their numbers
 * even where an #include stands in a comment or under a false #if. `lead_lines` receives the number
 * of lines before the user's text. */
static char *with_headers(const char *source, const char *name, size_t *lead_lines,
                          bitmill_error *error) {
    source += strncmp(source, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK);
    size_t length = strlen(source), room = length + 2 * strlen(name) + sizeof "#line 1 \"\"\n\n";
    for (const struct source *header = embedded_sources; header->path; header++)
        room += strstr(header->path, HEADER_FOLDER) == header->path ? strlen(header->text) : 0;
    char *own = allocate(error, length + 1, 1), *text = own ? allocate(error, room, 1) : NULL;
    if (text) {
        memcpy(own, source, length + 1);
        char *end = text;
        for (const struct source *header = embedded_sources; header->path; header++)
            if (strstr(header->path, HEADER_FOLDER) == header->path &&
                erase_includes(own, header->path))
                end = stpcpy(end, header->text);
        end = append_file_name(stpcpy(end, "#line 1 \""), name);
        end = stpcpy(end, "\"\n");
        for (const char *at = text; at < end; at++)
            *lead_lines += *at == '\n';
        stpcpy(stpcpy(end, own), "\n");
    }
    free(own);
    return text;
}

static char *options_for(const struct device *device, const char *own, bitmill_error *error) {
    char vendor[32] = "";
    if (!device->portable && device->info.ptx)
        snprintf(vendor, sizeof vendor, "-DBITMILL_PTX=%u ", device->info.compute_capability);
    else if (!device->portable && has_vendor_helpers(&device->info))
        snprintf(vendor, sizeof vendor, "-DBITMILL_NATIVE_DOT ");
    const char *language = strstr(own, "-cl-std=") ? "" : "-cl-std=CL1.2 ";
    const char *line_info = device->info.ptx ? "-nv-line-info " : ""; /* for build_log.h */
    size_t room = strlen(language) + strlen(line_info) + strlen(vendor) + strlen(own) + 1;
    char *options = allocate(error, room, 1);
    if (options)
        snprintf(options, room, "%s%s%s%s", language, line_info, vendor, own);
    return options;
}

/* Rewrites the driver's log (build_log.h), and passes it to the user's callback. */
struct log_relay {
    const bitmill_program_args *args;
    size_t lead_lines;
    char *log;
    bitmill_error error;
};

static void relay_log(void *user, const bitmill_build *build) {
    struct log_relay *relay = user;
    bitmill_build located = *build;
    located.log = relay->log =
        with_source_lines(build->log, build->ptx, build->name, relay->lead_lines, &relay->error);
    if (relay->log && relay->args->on_build)
        relay->args->on_build(relay->args->user, &located);
}

static cl_program build(cl_context opencl, const bitmill_program_args *args, bitmill_error *error) {
    struct log_relay relay = {args};
    bitmill_context_options settings = {sizeof settings,
                                        .opencl_context = opencl,
                                        .opencl_device = args->device,
                                        .portable = args->portable,
                                        .on_build = relay_log,
                                        .user = &relay};
    bitmill_context *context = NULL;
    if (bitmill_context_create(&settings, &context, error))
        return NULL;
    const char *name = args->name ? args->name : "source";
    char *source = with_headers(args->source, name, &relay.lead_lines, error), *ptx = NULL;
    char *options = options_for(&context->device, args->options ? args->options : "", error);
    cl_program program =
        error->status ? NULL : compile(context, name, source, options, NULL, &ptx, error);
    if (error->status == BITMILL_BUILD_FAILED && relay.log)
        blame_source(name, relay.log, &relay.error);
    if (relay.error.status)
        *error = relay.error;
    if (program && error->status)
        clReleaseProgram(program);
    free(relay.log);
    free(ptx);
    free(options);
    free(source);
    bitmill_context_destroy(context);
    return error->status ? NULL : program;
}

bitmill_status bitmill_build_program(cl_context opencl_context, const bitmill_program_args *args,
                                     cl_program *program, bitmill_error *error) {
    bitmill_error outcome = {0};
    bitmill_program_args own = {0};
    if (program)
        *program = NULL;
    if (!program)
        REJECT(&outcome, "program is NULL; it must point to where the program goes");
    else if (!opencl_context)
        REJECT(&outcome, "opencl_context is NULL");
    else if (!import_struct(&own, sizeof own, args, "args", &outcome) || !own.source)
        REJECT(&outcome, "args->source is NULL");
    else
        *program = build(opencl_context, &own, &outcome);
    return conclude(&outcome, error);
}
