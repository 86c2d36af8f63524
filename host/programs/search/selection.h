/* The filters of a search, from --only, --except, --only-pairs and --except-pairs. */
#ifndef SELECTION_H
#define SELECTION_H

#include "naming.h"

/* The rows that one option lists. */
struct named_rows {
    bool is_set, excludes;
    size_t list_count;      /* 1 for all queries, or else one for each */
    struct row_list *lists; /* each sorted by row number */
};

struct selection {
    struct named_rows options[4];
    size_t filter_count; /* 0, 1, or one for each query */
    bitmill_filter **filters;
};

/* Sets the filters in `args`, which must not outlive the result. */
struct selection select_rows(const struct options *options, struct runner *runner,
                             const struct collection *database, const struct collection *queries,
                             bitmill_search_args *args);

/* Uses the lists rather than the library's filters, so that --verify also checks the filters. */
bool may_be_hit(const struct selection *selection, uint64_t query, uint64_t row);

void selection_free(struct selection *selection);

#endif
