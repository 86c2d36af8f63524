/* Test cases for bitextract and bitinsert. */
#include "suite.h"

static void list_for_word(const struct case_request *request, struct bitfield_case base,
                          bool inserts) {
    const struct geometry *geometry = &request->geometry;
    size_t bits = base.args.word_bits, sizes[MOST_EDGE_SIZES];
    size_t tile = (size_t)geometry->group * geometry->steps * geometry->vector * 32 / bits;

    struct bitfield_case shared = base;
    shared.args.offset = (unsigned)bits - 12;
    for (size_t i = edge_sizes(request, tile, sizes); i-- > 0;) {
        shared.args.count = sizes[i];
        shared.args.width = i % 2 ? 9 : 17; /* the second runs past the top */
        offer(request, (struct test_case){.bitfield = shared});
    }
    shared.args.count = request->quick ? 67 : tile + 67;
    shared.args.offset = 300;
    shared.args.width = 1000003;
    offer(request, (struct test_case){.skew = 1, .bitfield = shared});
    offer(request, (struct test_case){.on_host = true, .bitfield = shared});

    for (unsigned own = 1; own < (inserts ? 8U : 4U); own++) {
        struct bitfield_case each = shared;
        each.own_offsets = own & 1;
        each.own_widths = own & 2;
        each.own_fields = own & 4;
        each.every_pair = each.own_offsets && each.own_widths && !request->quick;
        /* Whole and partial tiles take different code paths, so both must see every pair. */
        if (each.every_pair)
            each.args.count = round_up(4 * bits * bits, tile);
        for (size_t skew = 0; skew <= 1; skew++)
            offer(request, (struct test_case){skew, .bitfield = each});
    }
}

static void list_bitextract(const struct case_request *request) {
    for (unsigned i = 0; i < 4; i++)
        list_for_word(request,
                      (struct bitfield_case){{.word_bits = i & 2 ? 64 : 32}, .is_signed = i & 1},
                      false);
}

static void list_bitinsert(const struct case_request *request) {
    for (unsigned bits = 32; bits <= 64; bits += 32)
        list_for_word(request, (struct bitfield_case){.args.word_bits = bits}, true);
}

static void describe(const struct test_case *test, FILE *label) {
    const struct bitfield_case *field = &test->bitfield;
    fprintf(label, "%zu,%c%u", field->args.count, field->is_signed ? 's' : 'u',
            field->args.word_bits);
    fprintf(label, field->own_offsets ? ",offsets" : ",offset=%u", field->args.offset);
    fprintf(label, field->own_widths ? ",widths" : ",width=%u", field->args.width);
    fputs(field->own_fields ? ",fields" : "", label);
}

static void prepare(struct trial *trial) {
    const struct bitfield_case *field = &trial->test.bitfield;
    bitmill_bitinsert_args *args = &trial->test.bitfield.args;
    size_t count = args->count, word = args->word_bits / 8, wrap = (size_t)2 * args->word_bits;
    args->struct_size = sizeof *args;
    args->field = random_next(&trial->random);
    trial_random_input(trial, "input", &args->input, count, word);
    trial_output(trial, "output", &args->output, count, word);
    uint8_t *offsets =
        field->own_offsets ? trial_random_input(trial, "offsets", &args->offsets, count, 1) : NULL;
    uint8_t *widths =
        field->own_widths ? trial_random_input(trial, "widths", &args->widths, count, 1) : NULL;
    if (field->own_fields)
        trial_random_input(trial, "fields", &args->fields, count, word);
    for (size_t i = 0; field->every_pair && offsets && widths && i < wrap * wrap; i++) {
        offsets[i] = (uint8_t)(i % wrap);
        widths[i] = (uint8_t)(i / wrap);
    }
    trial->work = (double)trial_bytes(trial);
}

static bitmill_bitextract_args extraction(const struct trial *trial) {
    const bitmill_bitinsert_args *args = &trial->test.bitfield.args;
    return (bitmill_bitextract_args){sizeof(bitmill_bitextract_args),
                                     args->count,
                                     args->word_bits,
                                     trial->test.bitfield.is_signed,
                                     args->input,
                                     args->offset,
                                     args->width,
                                     args->offsets,
                                     args->widths,
                                     args->output};
}

static bitmill_status run_bitextract(bitmill_context *context, struct trial *trial,
                                     const bitmill_call *call) {
    bitmill_bitextract_args args = extraction(trial);
    return bitmill_bitextract(context, &args, call, &trial->error);
}

static void check_bitextract(const struct trial *trial, struct comparison *comparison) {
    bitmill_bitextract_args args = extraction(trial);
    compare_bitextract(&args, comparison);
}

static bitmill_status run_bitinsert(bitmill_context *context, struct trial *trial,
                                    const bitmill_call *call) {
    return bitmill_bitinsert(context, &trial->test.bitfield.args, call, &trial->error);
}

static void check_bitinsert(const struct trial *trial, struct comparison *comparison) {
    compare_bitinsert(&trial->test.bitfield.args, comparison);
}

const struct suite bitextract_suite = {
    &bitextract_operation, "B/s",           list_bitextract, describe, prepare,
    run_bitextract,        check_bitextract};
const struct suite bitinsert_suite = {
    &bitinsert_operation, "B/s", list_bitinsert, describe, prepare, run_bitinsert, check_bitinsert};
