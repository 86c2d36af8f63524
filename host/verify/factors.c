/* Generates the factors for test cases of packing and of integer products. */
#include "factors.h"

#include <stdlib.h>

/* Beyond this many elements, a 1-bit factor that is only to be packed is generated as bits. */
#define MOST_BYTES_FOR_BITS (64 * MIB)

void store_as_bits(struct factor_case *factor, bitmill_storage storage) {
    factor->args.storage = storage;
    factor->args.transpose = false;
}

void describe_factor(const struct factor_case *factor, FILE *label) {
    static const char *const storages[] = {"", ":high-first", ":low-first"};
    static const char *const values[] = {"", ":lowest", ":highest"};
    fprintf(label, "%s%s%s", bitmill_int_type_name(factor->args.type),
            storages[factor->args.storage], values[factor->values]);
    if (factor->padding)
        fprintf(label, ":padding=%zu", factor->padding);
}

static size_t line_count(const struct factor_case *factor) {
    const bitmill_pack_args *args = &factor->args;
    return size_product(factor->more_copies + 1, args->transpose ? args->k : args->rows);
}

size_t batch_stride_of(const struct factor_case *factor) {
    return factor->more_copies ? line_count(factor) / (factor->more_copies + 1) * factor->args.ld
                               : 0;
}

static size_t line_bytes(const bitmill_pack_args *args) {
    return args->transpose ? args->rows : args->storage ? divide_up(args->k, 8) : args->k;
}

/* Completes the arguments, and returns the bytes that the factor spans. */
static size_t lay_out(struct factor_case *factor) {
    bitmill_pack_args *args = &factor->args;
    args->struct_size = sizeof *args;
    args->ld = line_bytes(args) + factor->padding;
    return args->rows && args->k ? size_product(line_count(factor), args->ld) - factor->padding : 0;
}

/* Padding between lines is not written. The unused bits of a row's last byte are filled too. */
static void fill(struct random *random, const struct factor_case *factor, uint8_t *bytes) {
    const bitmill_pack_args *args = &factor->args;
    int lowest = args->storage ? 0 : int_type_lowest(args->type);
    int highest = args->storage ? UINT8_MAX : int_type_highest(args->type);
    /* Every value of a type is its lowest value plus a subset of one fixed set of bits. */
    uint8_t base = (uint8_t)(factor->values == ALL_HIGHEST ? highest : lowest);
    uint8_t free_bits = (uint8_t)(factor->values == ANY_VALUES ? highest - lowest : 0);
    size_t length = line_bytes(args);
    for (size_t i = 0; length && i < line_count(factor); i++) {
        uint8_t *line = bytes + i * args->ld;
        random_bytes(random, line, length);
        for (size_t j = 0; j < length; j++)
            line[j] = (uint8_t)(base + (line[j] & free_bits));
    }
}

void add_factor(struct trial *trial, const char *name, struct factor_case *factor) {
    uint8_t *bytes = trial_input(trial, name, &factor->args.input, lay_out(factor), 1);
    if (bytes)
        fill(&trial->random, factor, bytes);
}

void add_packed_factor(struct trial *trial, struct factor_case *factor) {
    bitmill_pack_args *args = &factor->args;
    if (int_type_bits(args->type) == 1 && size_product(args->rows, args->k) > MOST_BYTES_FOR_BITS)
        store_as_bits(factor, BITMILL_BITS_LOW_FIRST);
    size_t bytes = lay_out(factor);
    size_t packed_bytes = size_product(args->rows, args->k) / 8 * int_type_bits(args->type);
    if (packed_bytes > trial->workspace->device.memory_bytes / 2)
        trial_too_large(trial);
    args->input.host = factor->memory = trial_memory(trial, bytes);
    if (!factor->memory)
        return;
    fill(&trial->random, factor, factor->memory);
    if (!bitmill_pack(trial->workspace->context, args, &factor->packed, NULL, &trial->error))
        trial->held_bytes += bitmill_packed_bytes(factor->packed);
}

void release_factor(struct factor_case *factor) {
    bitmill_packed_destroy(factor->packed);
    free(factor->memory);
}

bitmill_igemm_args unpacked_product(const struct factor_case *a, const struct factor_case *b) {
    return (bitmill_igemm_args){sizeof(bitmill_igemm_args),
                                .m = a->args.rows,
                                .n = b->args.rows,
                                .k = a->args.k,
                                .a_type = a->args.type,
                                .a_storage = a->args.storage,
                                .transpose_a = a->args.transpose,
                                .a = a->args.input,
                                .lda = a->args.ld,
                                .b_type = b->args.type,
                                .b_storage = b->args.storage,
                                .transpose_b = !b->args.transpose,
                                .b = b->args.input,
                                .ldb = b->args.ld};
}
