#include "prebuild.h"

#include "suite.h"

#include <unistd.h>

/* Every thread walks the whole list, and builds the entries whose numbers it draws. */
static void *build_some(void *state) {
    struct prebuild *prebuild = state;
    size_t number = 0, drawn = prebuild->taken++;
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        for (const struct variant *row = operation->variants;
             row < operation->variants + operation->variant_count; row++) {
            unsigned flavors = prebuild->is_wanted(prebuild->options, operation, row)
                                   ? variant_flavor_count(row)
                                   : 0;
            for (; drawn < number + flavors; drawn = prebuild->taken++)
                variant_build(prebuild->context, operation, row, (unsigned)(drawn - number),
                              &(const char *){NULL}, NULL);
            number += flavors;
        }
    }
    return NULL;
}

void prebuild_start(struct prebuild *prebuild) {
    size_t wanted = smaller((size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1, COUNT_OF(prebuild->threads));
    while (prebuild->thread_count < wanted &&
           pthread_create(&prebuild->threads[prebuild->thread_count], NULL, build_some, prebuild) ==
               0)
        prebuild->thread_count++;
}

void prebuild_finish(struct prebuild *prebuild) {
    while (prebuild->thread_count > 0)
        pthread_join(prebuild->threads[--prebuild->thread_count], NULL);
}
