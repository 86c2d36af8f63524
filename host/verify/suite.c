/* Chooses the problem sizes around a tile's edges. */
#include "suite.h"

size_t prime_above(size_t value) {
    for (size_t candidate = larger(value + 1, 2);; candidate++) {
        size_t divisor = 2;
        while (divisor * divisor <= candidate && candidate % divisor != 0)
            divisor++;
        if (divisor * divisor > candidate)
            return candidate;
    }
}

size_t edge_sizes(const struct case_request *request, size_t tile, size_t sizes[MOST_EDGE_SIZES]) {
    size_t count = 0;
    sizes[count++] = 1;
    sizes[count++] = tile + 1;
    if (request->quick)
        return count;
    sizes[count++] = 0;
    if (tile > 2)
        sizes[count++] = tile - 1;
    if (tile > 1)
        sizes[count++] = tile;
    sizes[count++] = prime_above(2 * tile);
    return count;
}
