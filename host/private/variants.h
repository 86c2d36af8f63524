/* The variant tables, for the library's own harness, programs and tools. Not installed. */
#ifndef VARIANTS_H
#define VARIANTS_H

#include <bitmill/context.h>

struct device;
struct job;
struct program;

/* What a variant needs of the device. */
struct needs {
    unsigned ptx;         /* the lowest compute capability, as 80 for 8.0; 0 if it has no PTX */
    unsigned local_bytes; /* of local memory in a group */
    bool wgmma;           /* Hopper's own instructions, which no later card has */
    bool amx;             /* Intel's tile instructions; the build asks the system for them */
    bool images;
    bool large_stack; /* tens of KiB, which a GPU would set aside for each of its threads */
    bool whole_group; /* otherwise the group shrinks to the device's limit */
};

/* How a variant divides its work. The kernel sees each field as a macro of the same name in
 * capitals, and `check` tests the sizes around them. */
struct geometry {
    unsigned group;                  /* work-items in a group: a power of two if it may shrink */
    unsigned vector;                 /* streams: 32-bit words in one access */
    unsigned steps;                  /* streams: accesses by an item in one tile */
    unsigned tile_m, tile_n, tile_k; /* matrices: a group's share of C, and the terms in a step */
    unsigned item_m, item_n;         /* matrices: the sums that an item holds in registers */
};

enum audience {
    FOR_ANY_DEVICE,
    FOR_GPUS,
    FOR_CPUS,
    FOR_COMPARISON, /* runs only when named */
};

/* One row of a table. `problem` is the operation's own description of a valid problem. */
struct variant {
    const char *name;
    const char *source;      /* under cl/; NULL for a row that runs on the host */
    const char *instruction; /* which a PTX variant's compiled code must hold */
    struct needs needs;
    struct geometry geometry;
    enum audience audience;

    /* What plans and test cases need to know of the kernel. */
    unsigned strategy; /* search's `enum strategy`, or the `enum instruction_unit` of a probe */
    unsigned groups_per_unit; /* that fill one compute unit, where the plan asks */
    bool persistent;          /* those groups stay, and take tile after tile */
    bool tensor_cores;
    bool only_for_nvidia; /* dispatch gives it to no other vendor, whose registers are too few */
    bool dot_products;    /* takes the device's own, if it has any; see cl/bitmill/dot.cl */
    bool thin;            /* takes only products with one short side */
    bool unpacked;        /* multiplies integer factors as the caller holds them */
    bool split_k;         /* several groups can share a tile, each with a slice of its terms */
    bool split_math;      /* multiplies floats as sums of shorter ones */
    bool shuffles;        /* the lanes of a warp exchange values, so each needs a work-item */
    bool gets_slow_cases; /* gets the slow test cases, for all the rows that share its `enqueue` */

    /* Optional: build options for each specialisation, ending in NULL, and which a
     * problem takes. */
    const char *const *flavors;
    unsigned (*flavor)(const struct device *device, const void *problem);

    /* Optional: why it cannot run the problem, or NULL. */
    const char *(*refuses)(const struct device *device, const void *problem);
    /* Optional: whether it beats the rows below it. */
    bool (*suits)(const struct device *device, const void *problem);

    /* Enqueues the launches, where the operation's variants differ in them. */
    void (*enqueue)(struct job *job, const struct program *program, const void *problem);
};

/* Dispatch takes the first row that fits. The last row is "portable", which fits everything. */
struct operation {
    const char *name;
    const struct variant *variants;
    size_t variant_count;
    const char *helps; /* set in a helper's table: the name of the operation that launches it */
};

extern const struct operation popcount_operation, bitextract_operation, bitinsert_operation,
    bitpack_operation, bitunpack_operation, bsmad_operation, bandwidth_operation,
    instructions_operation, sgemm_operation, pack_operation, igemm_operation, search_operation,
    kmeans_operation;

/* All of the above, ending in NULL. */
extern const struct operation *const operations[];

/* These work by searching, so they have search's variants and no kernels of their own. */
extern const struct operation scores_operation, cluster_operation, pick_operation;

/* The tables of kernels that serve an operation and cannot be named by a caller, ending in NULL. */
extern const struct operation *const helpers[];

enum {
    FIRST_WITH_DP4A = 61, /* a compute capability */
    OPTIONS_BYTES = 384
};

/* Whether the public headers of cl/bitmill/ may have other forms than the portable ones there. */
static inline bool has_vendor_helpers(const bitmill_device_info *device) {
    return device->ptx || device->type != BITMILL_DEVICE_CPU;
}

/* The variant's source with its includes in place. */
const char *variant_source(const struct variant *variant);

/* How many builds it has: none if it runs on the host. */
unsigned variant_flavor_count(const struct variant *variant);

/* The build options for a device of this compute capability; 0 stands for any other vendor's. */
void variant_options(const struct variant *variant, unsigned flavor, unsigned group,
                     unsigned compute_capability, char options[OPTIONS_BYTES]);

/* The variant's geometry as it runs on the context's device. */
struct geometry variant_geometry(const bitmill_context *context, const struct variant *variant);

/* BITMILL_UNSUPPORTED, with the reason, if the device lacks something that the variant needs. */
bitmill_status variant_supported(const bitmill_context *context, const struct variant *variant,
                                 bitmill_error *error);

/* For `check` and `bench`, which compare every result with a reference and can say more about a
 * wrong one. No call may be running. An audit (BITMILL_SELF_TEST) goes on all the same. */
void skip_self_tests(bitmill_context *context);

/* Builds one flavor. `*ptx` lasts as long as the context, and is NULL unless NVIDIA built it. */
bitmill_status variant_build(bitmill_context *context, const struct operation *operation,
                             const struct variant *variant, unsigned flavor, const char **ptx,
                             bitmill_error *error);

#endif
