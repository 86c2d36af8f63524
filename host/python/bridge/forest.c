/* Union-find, with which bitmill.dask joins the components of different shards. */
#include "bridge.h"

/* Finds a node's root, with path halving. */
static int64_t root_of(int64_t *parents, int64_t node) {
    while (parents[node] != node) {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    return node;
}

void bridge_find_roots(const int64_t *pairs, size_t pair_count, int64_t *roots, size_t node_count) {
    for (size_t node = 0; node < node_count; node++)
        roots[node] = (int64_t)node;
    for (size_t i = 0; i < pair_count; i++) {
        int64_t a = root_of(roots, pairs[2 * i]);
        int64_t b = root_of(roots, pairs[2 * i + 1]);
        if (a < b)
            roots[b] = a;
        else
            roots[a] = b;
    }
    /* A parent has a lower number than its child, so the parent already points at its root. */
    for (size_t node = 0; node < node_count; node++)
        roots[node] = roots[roots[node]];
}
