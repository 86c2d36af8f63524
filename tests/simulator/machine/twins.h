/* The twins of the PTX instructions that involve more than one work-item, or memory. Kernels are
 * compiled against this file too, so it is both C and OpenCL C. compiler/instructions.py says which
 * instruction becomes which call, and compiler/scalar.cl has the twins of plain arithmetic.
 *
 * A register is an `unsigned`, whatever it holds. `address` is one in local memory. */
#ifndef TWINS_H
#define TWINS_H

#pragma GCC visibility push(default)

void twin_trap(void);
void twin_scattered_accumulators(void);
void twin_bar_sync(unsigned barrier, unsigned count); /* 0 for the whole group */

enum twin_shuffle {
    TWIN_SHUFFLE_IDX,
    TWIN_SHUFFLE_BFLY,
    TWIN_SHUFFLE_UP,
    TWIN_SHUFFLE_DOWN
};

enum twin_reduction {
    TWIN_REDUCE_ADD,
    TWIN_REDUCE_AND,
    TWIN_REDUCE_OR,
    TWIN_REDUCE_XOR,
    TWIN_REDUCE_MIN_U32,
    TWIN_REDUCE_MAX_U32,
    TWIN_REDUCE_MIN_S32,
    TWIN_REDUCE_MAX_S32
};

void twin_bar_warp(unsigned mask);
unsigned twin_shfl(enum twin_shuffle mode, unsigned value, unsigned lane, unsigned clamp,
                   unsigned mask);
unsigned twin_ballot(unsigned predicate, unsigned mask);
unsigned twin_redux(enum twin_reduction reduction, unsigned value, unsigned mask);
void twin_ldmatrix(unsigned *registers, unsigned matrices, unsigned address);

/* What a tensor core makes of A's and B's terms. */
enum twin_product {
    TWIN_PRODUCT_U8_U8,
    TWIN_PRODUCT_U8_S8,
    TWIN_PRODUCT_S8_U8,
    TWIN_PRODUCT_S8_S8,
    TWIN_PRODUCT_AND_POPC,
    TWIN_PRODUCT_XOR_POPC,
    TWIN_PRODUCT_S4_S4,
    TWIN_PRODUCT_TF32_TF32, /* from here on, the sums are floats */
    TWIN_PRODUCT_BF16_BF16,
    TWIN_PRODUCT_F16_F16,
    TWIN_PRODUCT_E4M3_E4M3
};

/* A lane's registers for `mma.sync`. The result replaces c. */
struct twin_fragments {
    unsigned a[4], b[2], c[4];
};

/* m is 8 or 16, and a line has 16 or 32 bytes of terms. */
void twin_mma(enum twin_product product, unsigned m, unsigned line_bytes,
              struct twin_fragments *fragments);

/* A work-item's operands for `wgmma.mma_async`. */
struct twin_wgmma {
    enum twin_product product;
    unsigned n, accumulates;
    unsigned *accumulators; /* n / 2 of them, which the wait will write */
    unsigned long a_descriptor, b_descriptor;
    unsigned a_in_registers, a[4];
};

void twin_wgmma_fence(void);
void twin_wgmma(const struct twin_wgmma *operands);
void twin_wgmma_commit(void);
void twin_wgmma_wait(unsigned pending);

void twin_cp_async(unsigned address, unsigned long source, unsigned bytes, unsigned source_bytes);
void twin_cp_async_commit(void);
void twin_cp_async_wait(unsigned pending);

void twin_cp_async_bulk(unsigned address, unsigned long source, unsigned bytes, unsigned mbarrier);
void twin_mbarrier_init(unsigned address, unsigned arrivals);
void twin_mbarrier_expect(unsigned address, unsigned bytes);
void twin_mbarrier_arrive(unsigned address, unsigned arrivals);
void twin_mbarrier_wait(unsigned address, unsigned parity);

#pragma GCC visibility pop

#endif
