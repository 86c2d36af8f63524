/* `bitmill bitpack` and `bitmill bitunpack`. */
#include "commands.h"
#include "console.h"
#include "files.h"
#include "input_options.h"
#include "output.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

/* A multiple of 64, so that each piece starts on a word of the stream. */
#define PIECE_FIELDS (MIB)

static unsigned width_option(const struct options *options) {
    required_option(options, OPTION_WIDTH);
    return (unsigned)integer_option(options, OPTION_WIDTH, 1, 64, 0);
}

/* Parses typed values as words of `bits` bits. The array is signed if any value is negative. */
static struct array typed_array(const struct options *options, unsigned bits) {
    size_t count = options->operand_count;
    uint64_t *words = memory_for(count, sizeof *words);
    struct array array = {"values", UNSIGNED_TYPE(8), {1, {count}}, count,
                          words,    .from_text = true};
    const char *huge = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *text = options->operands[i];
        words[i] = typed_word("a value", text, bits);
        if (words[i] > INT64_MAX && *text == '-')
            array.type.kind = 'i';
        else if (words[i] > INT64_MAX)
            huge = text;
    }
    if (huge && array.type.kind == 'i')
        quit(EXIT_USAGE, "%s does not fit a signed field, which the negative values need", huge);
    return array;
}

/* Whether the bytes are lines of numbers, as these commands print them to standard output. */
static bool spells_numbers(const char *bytes, size_t count) {
    char head[4 * KIB + 1] = "";
    size_t length = smaller(count, sizeof head - 1);
    if (count < 2 || bytes[count - 1] != '\n')
        return false;
    memcpy(head, bytes, length);
    return strspn(head, "-0123456789") > 0 &&
           strspn(head, "0123456789ABCDEFabcdefx-, \t\r\n") == length;
}

static struct array load_integers(const struct options *options, unsigned typed_bits,
                                  size_t raw_bytes) {
    if (has_typed_operands(options))
        return typed_array(options, typed_bits);
    struct array array = load_array(options, sole_file(options), raw_bytes);
    if (array.type.kind == 'f' && !array.from_text)
        quit(EXIT_USAGE, "%s: holds %s; bit fields need integers", array.name,
             type_phrase(array.type).text);
    if (format_named(sole_file(options)) == FORMAT_RAW && !is_set(options, OPTION_RAW) &&
        spells_numbers(array.data, array.count * array.type.bytes))
        quit(EXIT_USAGE,
             "%s: is text that spells numbers, as > writes it; write raw bytes with -o, name the "
             "file .txt to read the numbers, or pass --raw for the bytes of the text itself",
             array.name);
    return array;
}

static bool has_negative(const struct array *array) {
    if (array->type.kind == 'f') {
        for (size_t i = 0; i < array->count; i++)
            if (array_real(array, i) < 0)
                return true;
        return false;
    }
    unsigned top_bytes = 0;
    const uint8_t *top = (const uint8_t *)array->data + array->type.bytes - 1;
    for (size_t i = 0; array->type.kind == 'i' && i < array->count && top_bytes < 0x80; i++)
        top_bytes |= top[i * array->type.bytes];
    return top_bytes >= 0x80;
}

static int run_pack(const struct options *options) {
    unsigned width = width_option(options);
    bool high_bit_first = high_bit_option(options, false);
    bool is_raw = is_set(options, OPTION_RAW) || format_named(sole_file(options)) == FORMAT_RAW;
    if (!is_raw)
        forbid_option(options, OPTION_WORD,
                      "is for a file of raw words, named .bin or .raw or given with --raw");
    else if (!is_set(options, OPTION_WORD))
        quit(EXIT_USAGE, "%s: raw words need --word 8, 16, 32 or 64", sole_file(options));
    struct array values = load_integers(options, 64, any_word_option(options, 8) / 8);
    if (is_raw && is_set(options, OPTION_SIGNED))
        values.type.kind = 'i'; /* raw words have no type of their own */
    bool is_signed = is_set(options, OPTION_SIGNED) || has_negative(&values);
    if (is_signed && !is_set(options, OPTION_SIGNED))
        note("%s: has negative values, so the fields are signed; unpack them with --signed",
             values.name);
    unsigned bits =
        values.type.kind == 'f' || 8 * values.type.bytes < width ? 64 : 8 * values.type.bytes;
    bool values_are_signed = values.type.kind == 'i' || values.type.kind == 'f';

    size_t total_bytes = divide_up(values.count * width, 8), first = 0;
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct writer writer =
        output_writer(&output, UNSIGNED_TYPE(1), &(struct shape){1, {total_bytes}});
    writer.hexadecimal = has_typed_operands(options);
    struct runner runner;
    runner_open(&runner, options);
    void *words = memory_for(smaller(values.count, PIECE_FIELDS), sizeof(uint64_t));
    void *stream = memory_for(smaller(values.count, PIECE_FIELDS), sizeof(uint64_t));
    do {
        size_t count = smaller(values.count - first, PIECE_FIELDS);
        bitmill_bitpack_args args = {.struct_size = sizeof args,
                                     .count = count,
                                     .width = width,
                                     .value_bits = bits,
                                     .fields_are_signed = is_signed,
                                     .high_bit_first = high_bit_first,
                                     .values_are_signed = values_are_signed,
                                     .values.host =
                                         require_words(&values, first, count, bits, words),
                                     .stream.host = stream,
                                     .first_position = first};
        bitmill_status status = bitmill_bitpack(runner.context, &args, &runner.call, &runner.error);
        if (status == BITMILL_INVALID_ARGUMENT && !runner.call.variant)
            quit(EXIT_USAGE, "%s: %s", values.name, runner.error.message);
        runner_record(&runner, status);
        if (runner.verifies)
            compare_bitpack(&args, &runner.comparison);
        runner_require_correct(&runner, first / 8 * width);
        writer_append(&writer, stream, divide_up(count * width, 8));
        output_check(&output);
        first += count;
        progress("%zu of %zu values", first, values.count);
    } while (first < values.count);
    output_commit(&output);
    runner_summarise(&runner, (double)values.count * (bits + width) / 8, "B/s");
    runner_close(&runner);
    free(words);
    free(stream);
    array_free(&values);
    return EXIT_DONE;
}

static size_t count_fields(const struct options *options, const struct array *stream,
                           unsigned width) {
    size_t most = stream->count * 8 / width;
    size_t count = integer_option(options, OPTION_FIELDS, 0, SIZE_MAX, most);
    if (count > most)
        quit(EXIT_USAGE, "--fields is %zu, but the %zu bytes of %s hold only %zu of width %u",
             count, stream->count, stream->name, most, width);
    if (is_set(options, OPTION_FIELDS) || stream->count == 0)
        return count;
    size_t fewest = (stream->count - 1) * 8 / width + 1;
    if (fewest > most)
        quit(EXIT_USAGE,
             "%s: its %zu bytes end within a field of width %u; check --width, or pass --fields",
             stream->name, stream->count, width);
    if (fewest < most)
        note(
            "%s: unpacking all %zu fields; if the last byte has padding, --fields can give a count "
            "from %zu on",
            stream->name, most, fewest);
    return count;
}

static int run_unpack(const struct options *options) {
    unsigned width = width_option(options), bits = value_bits_option(options, width);
    bool is_signed = is_set(options, OPTION_SIGNED),
         high_bit_first = high_bit_option(options, false);
    struct array stream = load_integers(options, 8, 1);
    if (!stream.from_text && (stream.type.bytes > 1 || stream.type.kind == 'b'))
        quit(EXIT_USAGE, "%s: holds %s; a stream must be uint8, as bitpack writes it", stream.name,
             type_phrase(stream.type).text);
    size_t total = count_fields(options, &stream, width), first = 0;

    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct writer writer =
        output_writer(&output, is_signed ? SIGNED_TYPE(bits / 8) : UNSIGNED_TYPE(bits / 8),
                      &(struct shape){1, {total}});
    struct runner runner;
    runner_open(&runner, options);
    void *bytes = memory_for(smaller(total, PIECE_FIELDS), sizeof(uint64_t));
    void *values = memory_for(smaller(total, PIECE_FIELDS), sizeof(uint64_t));
    do {
        size_t count = smaller(total - first, PIECE_FIELDS);
        const void *piece =
            require_words(&stream, first / 8 * width, divide_up(count * width, 8), 8, bytes);
        bitmill_bitunpack_args args = {.struct_size = sizeof args,
                                       .count = count,
                                       .width = width,
                                       .value_bits = bits,
                                       .fields_are_signed = is_signed,
                                       .high_bit_first = high_bit_first,
                                       .stream.host = piece,
                                       .values.host = values};
        runner_record(&runner,
                      bitmill_bitunpack(runner.context, &args, &runner.call, &runner.error));
        if (runner.verifies)
            compare_bitunpack(&args, &runner.comparison);
        runner_require_correct(&runner, first);
        writer_append(&writer, values, count);
        output_check(&output);
        first += count;
        progress("%zu of %zu fields", first, total);
    } while (first < total);
    output_commit(&output);
    runner_summarise(&runner, (double)total * (bits + width) / 8, "B/s");
    runner_close(&runner);
    free(bytes);
    free(values);
    array_free(&stream);
    return EXIT_DONE;
}

#define ABOUT_STREAMS                                                                              \
    "Field i occupies bits i*W to (i+1)*W - 1 of the stream, where W is from 1 to 64.\n"           \
    "The low bit comes first, as in Parquet, unless --bit-order is big.\n"                         \
    "Standard output receives text, one number per line. For raw bytes, use -o FILE.bin.\n"
#define STREAM_OPTIONS                                                                             \
    OPTION_WIDTH, OPTION_SIGNED, OPTION_BIT_ORDER, OPTION_WORD, OPTION_RAW, MATRIX_TABLE_OPTIONS,  \
        OPTION_ARRAY

const struct command bitpack_command = {
    "bitpack",
    "pack integers into a stream of n-bit fields",
    "  bitmill bitpack --width W VALUE...|FILE [-o STREAM.bin]\n\n"
    "FILE is an array or a text table. If its name ends in .bin or .raw, it holds raw words\n"
    "of --word bits. The fields are signed if you pass --signed, or if a value is "
    "negative.\n" ABOUT_STREAMS,
    {STREAM_OPTIONS},
    run_pack,
    .meanings = {
        {OPTION_BIT_ORDER, "little|big", "put the low bit (default) or the high bit first"},
        {OPTION_WORD, "8|16|32|64", "the size of raw input words, in bits"}}};

const struct command bitunpack_command = {
    "bitunpack",
    "unpack a stream of n-bit fields into integers",
    "  bitmill bitunpack --width W [--fields N] BYTE...|FILE [-o VALUES.npy]\n\n"
    "FILE is an array or a text table of bytes. With --raw, or if its name ends in .bin or .raw,\n"
    "it holds raw bytes. The results have the narrowest type that holds a field, or --word "
    "bits.\n" ABOUT_STREAMS,
    {OPTION_FIELDS, STREAM_OPTIONS},
    run_unpack,
    .meanings = {{OPTION_BIT_ORDER, "little|big",
                  "whether the low bit (default) or the high bit comes first"},
                 {OPTION_WORD, "8|16|32|64", "the size of each result, in bits"}}};
