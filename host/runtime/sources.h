/* The kernel files, as tools/cmake/embed.cmake writes them into the library. */
#ifndef SOURCES_H
#define SOURCES_H

struct source {
    const char *path; /* under cl/; NULL ends the list */
    const char *text;
};

extern const struct source embedded_sources[];

#endif
