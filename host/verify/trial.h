/* One test case's operands: on the host and on the device, between guard bytes. */
#ifndef TRIAL_H
#define TRIAL_H

#include "basics.h"
#include "cluster/cluster_case.h"
#include "kmeans/kmeans_case.h"
#include "probes.h"
#include "reference.h"
#include "search/search_case.h"

/* A factor of an integer product, as `rows` x k. */
struct factor_case {
    bitmill_pack_args args;
    size_t padding;     /* bytes after each stored line */
    size_t more_copies; /* in a batch: the further matrices, which follow the first */
    enum factor_values {
        ANY_VALUES,
        ALL_LOWEST,
        ALL_HIGHEST
    } values;
    bool unpacked; /* the product call packs the factor, so preparation does not */
    bitmill_packed *packed;
    void *memory; /* its values, unless they are one of the trial's operands */
};

/* A problem without its data: the operation's arguments, with the operands left empty. */
struct test_case {
    size_t skew;  /* elements by which every operand is moved off its alignment */
    bool on_host; /* pass host memory, not buffers */
    union {
        bitmill_popcount_args popcount;
        bitmill_bitpack_args bitpack;
        bitmill_bsmad_args bsmad;
        bitmill_bandwidth_args bandwidth;
        struct instruction_probe instruction;
        struct memory_probe memory;
        struct bitfield_case {
            bitmill_bitinsert_args args; /* bitextract uses the fields that it has in common */
            bool is_signed;
            bool own_offsets, own_widths, own_fields;
            bool every_pair; /* per-word offsets and widths cover all pairs, and values that wrap */
        } bitfield;
        struct sgemm_case {
            bitmill_sgemm_args args;
            bitmill_batch batch; /* a count of 0 for none; prepare sets the strides */
            size_t padding;      /* floats after each stored row */
            bool shares_b;       /* one B for the whole batch */
            enum sgemm_data {
                UNIFORM_VALUES,
                SMALL_INTEGERS, /* whose products must be exact */
                SPECIAL_VALUES, /* a few infinities, NaNs, and huge and tiny magnitudes */
            } data;
        } sgemm;
        struct igemm_case {
            struct factor_case a, b; /* a case of packing sets only b */
            bitmill_output c;
            size_t c_padding;
        } igemm;
        struct search_case search;
        struct cluster_case cluster;
        struct kmeans_case kmeans;
    };
};

enum {
    MOST_OPERANDS = 6
};

/* Memory for one operand. Later trials reuse large blocks, because fresh pages are slow. */
struct block {
    unsigned char *host;
    struct _cl_mem *buffer;
    size_t bytes;
};

struct workspace {
    bitmill_context *context;
    bitmill_device_info device;
    struct _cl_command_queue *queue;
    struct block blocks[MOST_OPERANDS];
};

bool workspace_open(struct workspace *workspace, bitmill_context *context, bitmill_error *error);
void workspace_close(struct workspace *workspace);

struct trial {
    struct workspace *workspace;
    struct test_case test;
    struct random random;
    bitmill_error error; /* after a failure, the functions below do nothing */
    double work;         /* in the suite's unit, for the rate */
    size_t held_bytes;   /* the size of packed matrices and indexes that the call reads */

    struct operand {
        const char *name;
        bitmill_input *input; /* the field of `test` that receives it: one of these two */
        bitmill_output *output;
        size_t lead, bytes;
        unsigned char *before; /* an output's contents before the call, unless all poison */
    } operands[MOST_OPERANDS];
    size_t operand_count;
};

/* These functions add an operand. The first two return its memory, filled with POISON, for the
 * caller to initialise. They return NULL on failure. */
void *trial_input(struct trial *trial, const char *name, bitmill_input *field, size_t count,
                  size_t element_bytes);
void *trial_update(struct trial *trial, const char *name, bitmill_output *field, size_t count,
                   size_t element_bytes);
void trial_output(struct trial *trial, const char *name, bitmill_output *field, size_t count,
                  size_t element_bytes);

/* Allocates zeroed host memory that is not an operand, for the suite to free. NULL on failure. */
void *trial_memory(struct trial *trial, size_t bytes);

/* Marks the case as skipped, because it does not fit on the device. */
void trial_too_large(struct trial *trial);

/* An input of random bytes. */
void *trial_random_input(struct trial *trial, const char *name, bitmill_input *field, size_t count,
                         size_t element_bytes);

/* What trial_update's memory held before the call, or NULL for a plain output. */
const void *trial_before(const struct trial *trial, const bitmill_output *field);

/* Points the arguments at the memory that the call will use, and uploads it. */
bool trial_upload(struct trial *trial);

/* Downloads the outputs and points the arguments at the host. Returns the name of an operand whose
 * guard bytes, or whose input, the call changed; or NULL. */
const char *trial_download(struct trial *trial, struct comparison *comparison);

/* Points the arguments back at the memory that trial_upload chose. */
void trial_rebind(struct trial *trial);

size_t trial_bytes(const struct trial *trial);
void trial_release(struct trial *trial);

/* Whether an OpenCL call succeeded. Records the failure if not. */
bool opencl_succeeded(bitmill_error *error, int code, const char *what);

#endif
