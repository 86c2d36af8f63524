/* Rewrites the locations in NVIDIA's build logs. See build_log.h. */
#include "build_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMPILER_PLACE "<kernel>:"
#define ASSEMBLER_PLACE "ptxas application ptx input, line "

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Whether a directive such as `.file 1 "/home/a.cl"` gives this number to the user's file. */
static bool is_users_file(const char *ptx, unsigned long file, const char *name) {
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    for (const char *at = strstr(ptx, ".file"); at; at = strstr(at + 1, ".file")) {
        char *path = NULL;
        if (strtoul(at + strlen(".file"), &path, 10) == file)
            return memmem(path, strcspn(path, "\n"), base, strlen(base)) != NULL;
    }
    return false;
}

/* The line of the user's file that a line of PTX came from, or 0. */
static unsigned long source_line_of_ptx(const char *ptx, unsigned long number, const char *name) {
    unsigned long file = 0, found = 0;
    for (const char *line = ptx; *line && number > 0; line = next_line(line), number--) {
        const char *word = line + strspn(line, " \t");
        char *rest = NULL;
        if (starts_with(word, ".loc\t") || starts_with(word, ".loc ")) {
            file = strtoul(word + strlen(".loc"), &rest, 10);
            found = strtoul(rest, NULL, 10);
        }
    }
    return is_users_file(ptx, file, name) ? found : 0;
}

char *with_source_lines(const char *log, const char *ptx, const char *name, size_t lead_lines,
                        bitmill_error *error) {
    size_t room = strlen(log) + 1, used = 0;
    for (const char *line = log; *line; line = next_line(line))
        room += strlen(name) + sizeof ":18446744073709551615:";
    char *text = allocate(error, room, 1);
    for (const char *line = log; text && *line; line = next_line(line)) {
        char *rest = NULL;
        unsigned long number = 0;
        if (starts_with(line, COMPILER_PLACE))
            number =
                larger(strtoul(line + strlen(COMPILER_PLACE), &rest, 10), lead_lines) - lead_lines;
        else if (ptx && starts_with(line, ASSEMBLER_PLACE))
            number =
                source_line_of_ptx(ptx, strtoul(line + strlen(ASSEMBLER_PLACE), &rest, 10), name);
        const char *kept = number ? rest + (*rest == ':' || *rest == ';') : line;
        if (number)
            used += (size_t)snprintf(text + used, room - used, "%s:%lu:", name, number);
        used +=
            (size_t)snprintf(text + used, room - used, "%.*s", (int)(next_line(line) - kept), kept);
    }
    return text;
}
