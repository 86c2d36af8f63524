/* Counts set bits, along rows or down columns. A build holds the kernels of one direction. */
#include "popcount/source.cl"

#include <bitmill/bits.cl>
#include <bitmill/reduce.cl>

#ifdef COLUMNS
#include "popcount/columns.cl"
#else
#include "popcount/rows.cl"
#endif
