/* The problem as every packing kernel receives it, and the search for a value that it refused.
 *
 * A code is (byte + bias) >> shift, where byte + bias may have only the `allowed` bits set. It is
 * stored as a byte if `bits` is 8, and else in so many planes. */
#ifndef IGEMM_PIECE_CL
#define IGEMM_PIECE_CL

#include "lib/packed.cl"

/* What is being packed: `terms` of `lines`, which start at `first_run` of the matrix's. Where
 * they end a line, `runs` includes its padding. `ways` items share a line. */
#define PIECE                                                                                      \
    INPUT(source), ulong ld, uint terms, PACKED(to), uint first_run, uint runs, uint ways,         \
        uint bits, uint bias, uint allowed, uint shift, OUTPUT(fault)

/* One group finds the first bad value of a line, and writes its term and its byte. */
KERNEL void find_fault(INPUT(line), ulong stride, uint terms, uint bias, uint allowed,
                       OUTPUT(found)) {
    local uint first;
    if (get_local_id(0) == 0)
        first = terms - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint term = get_local_id(0);
    while (term < terms && !((AT(const uchar, line)[term * stride] + bias) & 255 & ~allowed))
        term += GROUP;
    atomic_min(&first, term);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        vstore2((uint2)(first, AT(const uchar, line)[first * stride]), 0, AT(uint, found));
}

#endif
