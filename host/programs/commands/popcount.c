/* `bitmill popcount`, for typed values and for files. */
#include "commands.h"
#include "console.h"
#include "files.h"
#include "output.h"
#include "popcount/digits.h"
#include "popcount/source.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>

/* The state of counting one file. */
struct task {
    struct runner runner;
    struct source source;
    bitmill_bit_op op;
    struct other_operand other; /* only with --op */
    void *piece;
};

static void call_popcount(struct runner *runner, bitmill_popcount_args args) {
    args.struct_size = sizeof args;
    runner_record(runner, bitmill_popcount(runner->context, &args, &runner->call, &runner->error));
    if (runner->verifies)
        compare_popcount(&args, &runner->comparison);
    runner_require_correct(runner, 0);
}

/* Counts the piece that was read last. `args` gives the sizes and the output. */
static void count_piece(struct task *task, bitmill_popcount_args args) {
    args.input.host = task->piece;
    args.op = task->op;
    if (task->op)
        args.other.host =
            read_other_operand(&task->other, &task->source, args.rows * args.row_bytes);
    call_popcount(&task->runner, args);
}

static void count_rows(struct task *task, size_t rows, size_t row_bytes, void *counts,
                       size_t count_bytes) {
    count_piece(task, (bitmill_popcount_args){.rows = rows,
                                              .row_bytes = row_bytes,
                                              .counts.host = counts,
                                              .count_bytes = count_bytes});
}

/* Whether more data may follow, after a request for a whole piece returned `got` bytes. */
static bool has_more(const struct source *source, size_t got) {
    return source->format == FPS ? source->fps.record != NULL : got == PIECE_BYTES;
}

/* Counts the set bits in the next `bytes` bytes, or in the rest of the file if that is shorter. */
static uint64_t count_span(struct task *task, size_t bytes) {
    uint64_t total = 0;
    size_t got = 0;
    do {
        uint64_t count = 0;
        got = read_source(&task->source, task->piece, smaller(bytes, PIECE_BYTES));
        count_rows(task, 1, got, &count, sizeof count);
        total += count;
        bytes -= got;
    } while (bytes > 0 && has_more(&task->source, got));
    return total;
}

/* A position is a bit of an element, or of a whole fingerprint. */
static size_t position_bytes(const struct source *source) {
    return source->format == FPS ? source->shape.extents[1] : source->type.bytes;
}

static void count_positions(struct task *task, struct writer *writer) {
    struct source *source = &task->source;
    size_t row_bytes = position_bytes(source), got = 0;
    uint64_t *totals = memory_for(8 * row_bytes, sizeof *totals);
    uint64_t *counts = memory_for(8 * row_bytes, sizeof *counts);
    do {
        got = read_source(source, task->piece, PIECE_BYTES);
        if (got % row_bytes != 0)
            quit(EXIT_USAGE, "%s: has %zu bytes, which is not a whole number of %zu-bit words",
                 source->input.name, source->bytes_done, 8 * row_bytes);
        count_piece(task, (bitmill_popcount_args){.rows = got / row_bytes,
                                                  .row_bytes = row_bytes,
                                                  .counts.host = counts,
                                                  .column_bits = 1});
        for (size_t bit = 0; bit < 8 * row_bytes; bit++)
            totals[bit] += counts[bit];
    } while (has_more(source, got));
    writer_append(writer, totals, shape_count(&writer->shape));
    free(totals);
    free(counts);
}

/* Counts each row separately. `rows` is SIZE_MAX if the number is not known in advance. */
static void count_each(struct task *task, size_t rows, size_t row_bytes, struct writer *writer,
                       const struct output *output) {
    size_t count_bytes = writer->type.bytes, most = PIECE_BYTES / larger(row_bytes, count_bytes);
    void *counts = memory_for(smaller(most, rows), count_bytes);
    size_t taken = 0;
    do {
        if (most == 0 && rows > 0) {
            *(uint64_t *)counts = count_span(task, row_bytes);
            taken = 1;
        } else {
            taken = smaller(most, rows);
            size_t got = read_source(&task->source, task->piece, taken * row_bytes);
            taken = row_bytes ? got / row_bytes : taken;
            count_rows(task, taken, row_bytes, counts, count_bytes);
        }
        writer_append(writer, counts, taken);
        output_check(output);
        rows -= taken;
    } while (rows > 0 && taken > 0);
    free(counts);
}

/* Converts an element's index in C order to its index in Fortran order. */
static size_t fortran_position(const struct shape *shape, size_t number) {
    size_t position = 0;
    for (unsigned axis = shape->rank; axis-- > 0;) {
        position = position * shape->extents[axis] + number % shape->extents[axis];
        number /= shape->extents[axis];
    }
    return position;
}

/* The device counts each element, and the host adds that to the total of the element's row. */
static void count_by_column(struct task *task, struct writer *writer) {
    struct source *source = &task->source;
    size_t rows = shape_count(&writer->shape), element_bytes = source->type.bytes;
    uint64_t *totals = memory_for(rows, sizeof *totals);
    uint8_t *counts = memory_for(PIECE_BYTES / element_bytes, 1);
    size_t row = 0;
    for (size_t left = shape_count(&source->shape); left > 0;) {
        size_t taken = read_source(source, task->piece, PIECE_BYTES) / element_bytes;
        count_rows(task, taken, element_bytes, counts, 1);
        for (size_t i = 0; i < taken; i++) {
            totals[row] += counts[i];
            row = row + 1 < rows ? row + 1 : 0;
        }
        left -= taken;
    }
    for (size_t i = 0; i < rows; i++)
        writer_append(writer, &totals[fortran_position(&writer->shape, i)], 1);
    free(counts);
    free(totals);
}

static struct shape shape_of_counts(const struct source *source, enum scope scope) {
    struct shape shape = source->shape;
    if (scope == PER_POSITION) {
        size_t declared = source->format == FPS ? source->fps.header.bits : 0;
        return (struct shape){1, {declared ? declared : 8 * position_bytes(source)}};
    }
    /* A row is the last axis, so its counts have the other axes' shape. */
    shape.rank = scope == TOTAL ? 0 : shape.rank - (scope == PER_ROW && shape.rank > 0);
    return shape;
}

static void count_file(const struct options *options, enum scope scope) {
    struct task task = {.op = op_option(options)};
    struct source *source = &task.source;
    open_source(source, options, sole_file(options), scope);
    if (task.op)
        open_other_operand(&task.other, options, scope, source);
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    runner_open(&task.runner, options);

    struct shape shape = shape_of_counts(source, scope);
    size_t row_bytes = source->type.bytes;
    if (scope == PER_ROW && source->shape.rank > 0)
        row_bytes *= source->shape.extents[shape.rank];
    struct writer writer =
        output_writer(&output, UNSIGNED_TYPE(scope == PER_ELEMENT ? 1 : 8), &shape);
    task.piece = memory_for(PIECE_BYTES, 1);
    uint64_t total = 0;
    if (scope == TOTAL)
        total = count_span(&task, SIZE_MAX);
    else if (scope == PER_POSITION)
        count_positions(&task, &writer);
    else if (source->comes_by_column)
        count_by_column(&task, &writer);
    else
        count_each(&task, source->format == ARRAY ? shape_count(&shape) : SIZE_MAX, row_bytes,
                   &writer, &output);
    if (task.op)
        close_other_operand(&task.other, source);
    writer_append(&writer, &total, scope == TOTAL);
    writer_finish(&writer);
    output_commit(&output);

    size_t bytes = source->bytes_done + task.other.source.bytes_done;
    runner_summarise(&task.runner, (double)bytes, "B/s");
    runner_close(&task.runner);
    close_source(source);
    free(task.piece);
}

static void print_counts(const struct options *options, const uint8_t *counts) {
    const char **texts = options->operands;
    bitmill_bit_op op = op_option(options);
    if (op)
        printf("%s %s %s has %u bits set\n", texts[0], bitmill_bit_op_name(op), texts[1], *counts);
    for (size_t i = 0; !op && i < options->operand_count; i++)
        printf("%s has %u bits set\n", texts[i], counts[i]);
}

static void count_values(const struct options *options, enum scope scope) {
    size_t count = options->operand_count;
    unsigned bits = word_option(options, 64);
    uint64_t *words = memory_for(count, sizeof *words);
    for (size_t i = 0; i < count; i++) {
        const char *text = options->operands[i];
        refuse_long_value(text);
        words[i] = typed_word("a value", text, bits);
        if (text[0] == '-' && words[i] != 0 && !is_set(options, OPTION_WORD))
            quit(EXIT_USAGE, "the bits of %s depend on the word size; pass --word 32 or 64", text);
    }
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);
    void *counts = memory_for(larger(count, 64), sizeof(uint64_t));
    bitmill_bit_op op = op_option(options);
    bitmill_popcount_args args = {.input.host = words,
                                  .rows = op ? 1 : count,
                                  .row_bytes = sizeof *words,
                                  .counts.host = counts,
                                  .count_bytes = scope == PER_POSITION ? 8 : 1,
                                  .op = op,
                                  .other.host = op ? words + 1 : NULL,
                                  .column_bits = scope == PER_POSITION};
    call_popcount(&runner, args);
    if (output.path || scope == PER_POSITION) {
        output_array(&output, UNSIGNED_TYPE(args.count_bytes),
                     &(struct shape){1, {scope == PER_POSITION ? bits : args.rows}}, counts);
    } else {
        print_counts(options, counts);
        output_commit(&output);
    }
    runner_summarise(&runner, (double)(count * sizeof *words), "B/s");
    runner_close(&runner);
    free(words);
    free(counts);
}

static void check_digits_options(const struct options *options, enum scope scope) {
    if (scope == PER_ELEMENT || scope == PER_POSITION)
        quit(EXIT_USAGE, "hashes have no elements; --per row counts each one");
    forbid_option(options, OPTION_RAW, "cannot go with --digits, which reads text");
    forbid_option(options, OPTION_OP, "cannot go with --digits; bitmill search compares hashes");
}

/* Whether the operands are typed values. With --op, a file may also come before one value. */
static bool counts_values(const struct options *options) {
    if (!op_option(options))
        return has_typed_operands(options);
    if (options->operand_count != 2)
        quit(EXIT_USAGE, "--op needs two operands: two files, two values, or a file and a value");
    if (is_typed_value(options->operands[0]) && !is_typed_value(options->operands[1]))
        quit(EXIT_USAGE, "with --op, the file must come before the value");
    return is_typed_value(options->operands[0]);
}

static int run(const struct options *options) {
    enum scope scope = scope_option(options);
    if (is_set(options, OPTION_DIGITS)) {
        check_digits_options(options, scope);
        count_digits(options, scope == PER_ROW);
    } else if (is_set(options, OPTION_COLUMN) || is_set(options, OPTION_HEADER)) {
        quit(EXIT_USAGE, "--column and --header are for a table of hashes, which needs --digits");
    } else if (!counts_values(options)) {
        count_file(options, scope);
    } else if (scope == PER_ROW) {
        quit(EXIT_USAGE, "typed values have no rows; --per row needs a file");
    } else {
        count_values(options, scope);
    }
    return EXIT_DONE;
}

const struct command popcount_command = {
    "popcount",
    "count set bits",
    "  bitmill popcount VALUE...\n"
    "  bitmill popcount [FILE] [--per element|row|position] [--raw]\n"
    "  bitmill popcount A B --op and|or|xor|andnot [--per element|row|position]\n"
    "  bitmill popcount VALUE...|[FILE] --digits hex|decimal|binary [--column C] [--per row]\n\n"
    "FILE is a .npy or .npz array, FPS fingerprints, or raw bytes. The default is standard input.\n"
    "--array reads a tensor of a .safetensors file. Other known formats, and text with numbers,\n"
    "need --raw. A row is an array's last axis. A position is a bit of an element or fingerprint.\n"
    "With --op, B is as long as A, or is one row or one value; andnot is A & ~B.\n"
    "Negative values need --word. With --digits, values can have any length, and FILE is a "
    "table.\n",
    {OPTION_PER, OPTION_OP, OPTION_WORD, OPTION_RAW, OPTION_ARRAY, OPTION_IGNORE_TYPE,
     OPTION_DIGITS, OPTION_COLUMN, OPTION_HEADER},
    run,
    .meanings = {
        {OPTION_WORD, "8|16|32|64",
         "the bits in a typed value (32 or 64), or in a raw word under --per position"},
        {OPTION_COLUMN, "C", "with --digits, the table column to read: a name, or a number from 1"},
        {OPTION_DIGITS, "hex|decimal|binary", "read numbers of any length in this base"}}};
