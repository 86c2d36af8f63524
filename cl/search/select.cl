/* What happens to the lists between scans and after them. A group owns one query, and has room for
 * STEPS hits in local memory.
 *
 * Loops here run no turns rather than being skipped, since PoCL miscompiles barriers under
 * a branch. */
#include "search/publish.cl"
#include "search/tighten.cl"

#if defined(HAMMING) || defined(TVERSKY)
#include "search/bands.cl"
#endif
