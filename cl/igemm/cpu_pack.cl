/* Packing for CPUs. A group is one item, and `ways` of them share each line.
 *
 * The unit of work is a span: 128 terms of a line. It becomes one block of bytes, or one chunk of
 * each plane. */
#include "igemm/cpu_pack_columns.cl"
#include "igemm/cpu_pack_rows.cl"
