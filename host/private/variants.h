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

/* One entry of a variant table. `problem` is the operation's own description of a valid problem. */
struct variant {
    const char *name;
    const char *source;      /* under cl/; NULL for a variant that runs on the host */
    const char *instruction; /* a PTX variant's compiled code must contain this */
    struct needs needs;
    struct geometry geometry;
    enum audience audience;

    /* What plans and test cases need to know of the kernel. */
    unsigned strategy; /* search's `enum strategy`, or the `enum instruction_unit` of a probe */
    unsigned groups_per_unit; /* the groups that fill one compute unit, if needed */
    bool persistent;          /* its groups stay resident, and take tile after tile */
    bool tensor_cores;
    bool only_for_nvidia; /* other vendors' GPUs have too few registers for it */
    bool dot_products;    /* uses the device's dot product instruction; see cl/bitmill/dot.cl */
    bool thin;            /* takes only products with one short side */
    bool unpacked;        /* multiplies integer factors as the caller holds them */
    bool split_k;         /* several groups can share a tile, each with a slice of its terms */
    bool split_math;      /* multiplies floats as sums of shorter ones */
    bool shuffles;        /* the lanes of a warp exchange values, so each needs a work-item */
    bool gets_slow_cases; /* runs the slow test cases for all variants with its `enqueue` */

    /* Optional: the build options of each flavor, ending in NULL, and the flavor for a problem. */
    const char *const *flavors;
    unsigned (*flavor)(const struct device *device, const void *problem);

    /* Optional: why it cannot run the problem, or NULL. */
    const char *(*refuses)(const struct device *device, const void *problem);
    /* Optional: whether it is faster for the problem than the variants below it. */
    bool (*suits)(const struct device *device, const void *problem);

    /* Enqueues the launches, where the operation's variants differ in them. */
    void (*enqueue)(struct job *job, const struct program *program, const void *problem);
};

/* A variant table. Dispatch takes the first variant that fits. The last variant is "portable",
 * which fits everything. */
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

/* Whether the public headers of cl/bitmill/ may use vendor code on this device. */
static inline bool has_vendor_helpers(const bitmill_device_info *device) {
    return device->ptx || device->type != BITMILL_DEVICE_CPU;
}

/* The variant's source with its includes in place. */
const char *variant_source(const struct variant *variant);

/* The number of flavors: 0 if the variant runs on the host. */
unsigned variant_flavor_count(const struct variant *variant);

/* The build options for a device of this compute capability; 0 stands for any other vendor's. */
void variant_options(const struct variant *variant, unsigned flavor, unsigned group,
                     unsigned compute_capability, char options[OPTIONS_BYTES]);

/* The variant's geometry as it runs on the context's device. */
struct geometry variant_geometry(const bitmill_context *context, const struct variant *variant);

/* BITMILL_UNSUPPORTED, with the reason, if the device lacks something that the variant needs. */
bitmill_status variant_supported(const bitmill_context *context, const struct variant *variant,
                                 bitmill_error *error);

/* Turns the self-tests off, unless BITMILL_SELF_TEST is "audit". It is for `check` and `bench`,
 * which compare every result with a reference and can say more about a wrong one. No call may be
 * running. */
void skip_self_tests(bitmill_context *context);

/* Builds one flavor. `*ptx` lasts as long as the context, and is NULL unless NVIDIA built it. */
bitmill_status variant_build(bitmill_context *context, const struct operation *operation,
                             const struct variant *variant, unsigned flavor, const char **ptx,
                             bitmill_error *error);

#endif
