/* Probes that the harness needs and that have no public function. Not installed. */
#ifndef PROBES_H
#define PROBES_H

#include "variants.h"

#include <bitmill/index.h>

/* A kernel that spells bsmad as an instruction. No driver should build it. */
extern const struct variant literal_bsmad_variant;

/* How often a report used the wall clock because the device's event times were unusable. */
size_t wall_clock_laps(const bitmill_context *context);

/* Makes every search of a new index scan the longest heads that it could have (ops/index/heads.h),
 * whether or not that saves time. */
void always_use_heads(bitmill_index *index);

/* Which part of a device runs an instruction. A variant gives it in its `strategy`. */
enum instruction_unit {
    SCALAR_UNIT, /* or a CPU's vectors: anything that works on each word by itself */
    MMA_UNIT,
    WGMMA_UNIT,
    AMX_UNIT,
    UNIT_COUNT
};

/* A round turns a word x into the value on the right. The field's offset is byte 0 of `b`, and its
 * width is byte 1. A matrix instruction takes its terms from words that are all `a` or all `b`. */
enum instruction {
    INSTRUCTION_POPCOUNT,   /* x + popcount(x) */
    INSTRUCTION_BITEXTRACT, /* x + the field of x */
    INSTRUCTION_BITINSERT,  /* x + (a with x as its field) */
    INSTRUCTION_INT32,      /* x * a + b */
    INSTRUCTION_FP32,       /* the same, in floats */
    INSTRUCTION_DOT4,       /* x + the bytewise dot product of x and b; b's bytes are < 64 */

    MATRIX_B1, /* every MATRIX_ value: x + MATRIX_ROUND_WORDS times the dot product of a and b */
    MATRIX_B1_XOR,
    MATRIX_S4,
    MATRIX_S8,
    MATRIX_FP8, /* e4m3. From here on, x is a float */
    MATRIX_FP16,
    MATRIX_BF16,
    MATRIX_TF32,
    INSTRUCTION_COUNT
};

enum {
    MATRIX_ROUND_WORDS = 8,
    ROUNDS_MULTIPLE = 4
};

/* Repeats one instruction on each of `count` words, with no memory traffic between the rounds. */
struct instruction_probe {
    size_t struct_size;
    enum instruction_unit unit;
    enum instruction instruction;
    size_t count;    /* a multiple of the words that the variant gives a group */
    unsigned rounds; /* a multiple of ROUNDS_MULTIPLE */
    uint32_t a, b;
    bitmill_input starts;
    bitmill_output ends;
};

const char *instruction_name(enum instruction instruction);

/* Whether the variant has the probe's instruction on this device. NULL lets dispatch choose. */
bool has_instruction(const bitmill_context *context, const char *variant,
                     const struct instruction_probe *probe);

bitmill_status probe_instruction(bitmill_context *context, const struct instruction_probe *args,
                                 const bitmill_call *call, bitmill_error *error);

enum {
    LOCAL_PROBE_BYTES = 16 * 1024
};

struct memory_probe {
    size_t struct_size;
    enum memory_access {
        /* Pointer chasing: repeats `result = source[result]`, `steps` times. */
        CHASE_GLOBAL,
        CHASE_LOCAL,
        /* Each of the groups adds all the words of `source` to `result`, `steps` times. */
        READ_LOCAL
    } access;
    size_t bytes; /* of `source`: LOCAL_PROBE_BYTES where it is copied to local memory */
    size_t groups;
    unsigned steps;
    bitmill_input source;
    bitmill_output result; /* one uint32_t */
};

bitmill_status probe_memory(bitmill_context *context, const struct memory_probe *args,
                            const bitmill_call *call, bitmill_error *error);

#endif
