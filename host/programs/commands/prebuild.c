/* Compiles variants on several threads, ahead of `check`. */
#include "prebuild.h"

#include "os_threads.h"
#include "suite.h"

#include <string.h>

/* Every thread iterates over all builds, and compiles those whose numbers it has claimed from a
 * shared counter. */
struct walk {
    struct prebuild *prebuild;
    size_t number, drawn;
};

/* `table` is the checked operation itself, or one of its helpers. */
static void walk_table(struct walk *walk, const struct operation *checked,
                       const struct operation *table) {
    struct prebuild *prebuild = walk->prebuild;
    for (size_t i = 0; i < table->variant_count; i++) {
        const struct variant *row = &table->variants[i];
        if (!prebuild->is_wanted(prebuild->options, checked, row))
            continue;
        size_t end = walk->number + variant_flavor_count(row);
        for (; walk->drawn < end; walk->drawn = prebuild->taken++)
            variant_build(prebuild->context, table, row, (unsigned)(walk->drawn - walk->number),
                          &(const char *){NULL}, NULL);
        walk->number = end;
    }
}

static void *build_some(void *state) {
    struct prebuild *prebuild = state;
    struct walk walk = {.prebuild = prebuild, .drawn = prebuild->taken++};
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        if (!(*suite)->borrows_kernels)
            walk_table(&walk, operation, operation);
        for (const struct operation *const *helper = helpers; *helper; helper++)
            if (strcmp((*helper)->helps, operation->name) == 0)
                walk_table(&walk, operation, *helper);
    }
    return NULL;
}

void prebuild_start(struct prebuild *prebuild) {
    size_t wanted = smaller(os_usable_cores() - 1, COUNT_OF(prebuild->threads));
    while (prebuild->thread_count < wanted &&
           os_thread_start(&prebuild->threads[prebuild->thread_count], build_some, prebuild))
        prebuild->thread_count++;
}

void prebuild_finish(struct prebuild *prebuild) {
    while (prebuild->thread_count > 0)
        os_thread_join(prebuild->threads[--prebuild->thread_count]);
}
