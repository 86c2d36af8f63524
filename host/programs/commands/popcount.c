#include "commands.h"
#include "console.h"
#include "files.h"
#include "fps.h"
#include "output.h"
#include "popcount/digits.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>

enum scope {
    PER_ELEMENT,
    PER_ROW,
    TOTAL
};

/* A file as a run of bytes. A raw one is a single row of bytes, perhaps of unknown length, and FPS
 * is an unknown number of rows. */
struct source {
    struct input input;
    struct array_reader array;
    struct fps_reader fps;
    enum {
        RAW_BYTES,
        ARRAY,
        FPS
    } format;
    struct element_type type;
    struct shape shape;
    size_t bytes_done;
    bool comes_by_column; /* the first element of every row, then the second, and so on */
};

static void open_fps(struct source *source, enum scope scope) {
    if (scope == PER_ELEMENT)
        quit(EXIT_USAGE, "%s: FPS has no elements; --per row counts each fingerprint",
             source->input.name);
    fps_open(&source->fps, &source->input);
    check_input(&source->input);
    source->shape = (struct shape){2, {0, larger(source->fps.header.row_bytes, 1)}};
}

/* Gathering the rows of a Fortran array takes a read for each column and piece, which is quadratic
 * in the width. Taking it as it lies needs a count in memory for every row, which is too much only
 * where rows are many and short. There a piece holds thousands of them, and gathering is cheap. */
static bool is_best_read_by_column(const struct shape *shape, size_t element_bytes) {
    const size_t long_row_bytes = 16 * KIB;
    size_t columns = shape->extents[shape->rank - 1];
    size_t rows = shape_count(shape) / columns;
    return rows <= PIECE_BYTES / sizeof(uint64_t) || columns * element_bytes >= long_row_bytes;
}

static void open_source(struct source *source, const struct options *options, enum scope scope) {
    *source = (struct source){.type = UNSIGNED_TYPE(1)};
    open_input(&source->input, sole_file(options));
    enum file_format format = recognise_or_take_raw(options, &source->input);
    bool is_array = format == FORMAT_NPY || is_archive(format);
    source->format = is_array ? ARRAY : format == FORMAT_FPS ? FPS : RAW_BYTES;
    if (source->format == FPS) {
        open_fps(source, scope);
        return;
    }
    if (source->format == RAW_BYTES) {
        if (scope == PER_ROW)
            quit(EXIT_USAGE,
                 "%s: raw bytes have no rows; --per row needs an array, FPS, or a table and "
                 "--digits",
                 source->input.name);
        if (!is_declared_raw(options, &source->input))
            refuse_digits(&source->input);
        source->shape =
            (struct shape){1, {source->input.size == UNKNOWN_SIZE ? 0 : source->input.size}};
        return;
    }
    open_array(options, &source->input, format, &source->array);
    source->type = source->array.layout.type;
    source->shape = source->array.layout.shape;
    source->comes_by_column = scope == PER_ROW && source->array.layout.fortran_order &&
                              is_best_read_by_column(&source->shape, source->type.bytes);
    if (scope == TOTAL || source->comes_by_column) /* take the elements in the file's order */
        source->array.layout.fortran_order = false;
}

/* Returns the bytes read: all that were asked for, in whole rows of FPS, except at the end. */
static size_t read_source(struct source *source, void *to, size_t bytes) {
    if (source->format == RAW_BYTES) {
        bytes = input_read(&source->input, to, bytes);
    } else if (source->format == FPS) {
        size_t row_bytes = source->shape.extents[1];
        bytes = row_bytes * fps_read(&source->fps, to, bytes / row_bytes);
    } else {
        size_t count =
            smaller(bytes / source->type.bytes, source->array.count - source->array.done);
        array_reader_read(&source->array, to, count);
        bytes = count * source->type.bytes;
    }
    check_input(&source->input);
    source->bytes_done += bytes;
    progress("popcount: %zu MiB", source->bytes_done / MIB);
    return bytes;
}

static void count_rows(struct runner *runner, const void *input, size_t rows, size_t row_bytes,
                       void *counts, size_t count_bytes) {
    bitmill_popcount_args args = {sizeof args, {.host = input},  rows,
                                  row_bytes,   {.host = counts}, count_bytes};
    runner_record(runner, bitmill_popcount(runner->context, &args, &runner->call, &runner->error));
    if (runner->verifies)
        compare_popcount(&args, &runner->comparison);
    runner_judge(runner, 0);
}

/* The bits in the next `bytes` bytes, or in all that are left. */
static uint64_t count_span(struct runner *runner, struct source *source, size_t bytes,
                           void *piece) {
    uint64_t total = 0;
    size_t got = 0;
    do {
        uint64_t count = 0;
        got = read_source(source, piece, smaller(bytes, PIECE_BYTES));
        count_rows(runner, piece, 1, got, &count, sizeof count);
        total += count;
        bytes -= got;
    } while (bytes > 0 &&
             (source->format == FPS ? source->fps.record != NULL : got == PIECE_BYTES));
    return total;
}

/* `rows` is SIZE_MAX for as many as there are. */
static void count_each(struct runner *runner, struct source *source, size_t rows, size_t row_bytes,
                       struct writer *writer, const struct output *output, void *piece) {
    size_t count_bytes = writer->type.bytes, most = PIECE_BYTES / larger(row_bytes, count_bytes);
    void *counts = memory_for(smaller(most, rows), count_bytes);
    size_t taken = 0;
    do {
        if (most == 0 && rows > 0) {
            *(uint64_t *)counts = count_span(runner, source, row_bytes, piece);
            taken = 1;
        } else {
            taken = smaller(most, rows);
            size_t got = read_source(source, piece, taken * row_bytes);
            taken = row_bytes ? got / row_bytes : taken;
            count_rows(runner, piece, taken, row_bytes, counts, count_bytes);
        }
        writer_append(writer, counts, taken);
        output_check(output);
        rows -= taken;
    } while (rows > 0 && taken > 0);
    free(counts);
}

/* Where the element with this number in C order lies in Fortran order. */
static size_t fortran_position(const struct shape *shape, size_t number) {
    size_t position = 0;
    for (unsigned axis = shape->rank; axis-- > 0;) {
        position = position * shape->extents[axis] + number % shape->extents[axis];
        number /= shape->extents[axis];
    }
    return position;
}

/* The device counts each element, and the host adds that to the total of the element's row. */
static void count_by_column(struct runner *runner, struct source *source, struct writer *writer,
                            void *piece) {
    size_t rows = shape_count(&writer->shape), element_bytes = source->type.bytes;
    uint64_t *totals = memory_for(rows, sizeof *totals);
    uint8_t *counts = memory_for(PIECE_BYTES / element_bytes, 1);
    size_t row = 0;
    for (size_t left = shape_count(&source->shape); left > 0;) {
        size_t taken = read_source(source, piece, PIECE_BYTES) / element_bytes;
        count_rows(runner, piece, taken, element_bytes, counts, 1);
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

static void count_file(const struct options *options, enum scope scope) {
    forbid_option(options, OPTION_WORD, "is for typed values; a file has its own element size");
    struct source source;
    open_source(&source, options, scope);
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);

    /* A row is the last axis, so its counts have the other axes' shape. */
    struct shape shape = source.shape;
    size_t row_bytes = source.type.bytes;
    if (scope == PER_ROW && shape.rank > 0)
        row_bytes *= shape.extents[--shape.rank];
    shape.rank = scope == TOTAL ? 0 : shape.rank;
    struct writer writer =
        output_writer(&output, UNSIGNED_TYPE(scope == PER_ELEMENT ? 1 : 8), &shape);
    void *piece = memory_for(PIECE_BYTES, 1);
    if (scope == TOTAL)
        writer_append(&writer, &(uint64_t){count_span(&runner, &source, SIZE_MAX, piece)}, 1);
    else if (source.comes_by_column)
        count_by_column(&runner, &source, &writer, piece);
    else
        count_each(&runner, &source, source.format == ARRAY ? shape_count(&shape) : SIZE_MAX,
                   row_bytes, &writer, &output, piece);
    writer_finish(&writer);
    output_commit(&output);

    runner_summarise(&runner, (double)source.bytes_done, "B/s");
    runner_close(&runner);
    fps_close(&source.fps);
    input_close(&source.input);
    free(piece);
}

static void count_values(const struct options *options) {
    size_t count = options->operand_count;
    uint64_t *words = memory_for(count, sizeof *words);
    uint8_t *counts = memory_for(count, 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = options->operands[i];
        refuse_long_value(text);
        words[i] = typed_word("a value", text, word_option(options, 64));
        if (text[0] == '-' && words[i] != 0 && !is_set(options, OPTION_WORD))
            quit(EXIT_USAGE, "the bits of %s depend on the word size; pass --word 32 or 64", text);
    }
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);
    count_rows(&runner, words, count, sizeof *words, counts, 1);
    if (output.path) {
        output_array(&output, UNSIGNED_TYPE(1), &(struct shape){1, {count}}, counts);
    } else {
        for (size_t i = 0; i < count; i++)
            printf("%s has %u bits set\n", options->operands[i], counts[i]);
        output_commit(&output);
    }
    runner_summarise(&runner, (double)(count * sizeof *words), "B/s");
    runner_close(&runner);
    free(words);
    free(counts);
}

static int run(const struct options *options) {
    enum scope scope =
        choice_option(options, OPTION_PER, (const char *[]){"element", "row", NULL}, TOTAL);
    if (is_set(options, OPTION_DIGITS) && scope == PER_ELEMENT)
        quit(EXIT_USAGE, "hashes have no elements; --per row counts each one");
    if (is_set(options, OPTION_DIGITS))
        forbid_option(options, OPTION_RAW, "cannot go with --digits, which reads text");
    if (is_set(options, OPTION_DIGITS))
        count_digits(options, scope == PER_ROW);
    else if (is_set(options, OPTION_COLUMN) || is_set(options, OPTION_HEADER))
        quit(EXIT_USAGE, "--column and --header are for a table of hashes, which needs --digits");
    else if (!has_typed_operands(options))
        count_file(options, scope);
    else if (scope == PER_ROW)
        quit(EXIT_USAGE, "typed values have no rows; --per row needs a file");
    else
        count_values(options);
    return EXIT_DONE;
}

const struct command popcount_command = {
    "popcount",
    "count set bits",
    "  bitmill popcount VALUE...\n"
    "  bitmill popcount [FILE] [--per element|row] [--raw]\n"
    "  bitmill popcount VALUE...|[FILE] --digits hex|decimal|binary [--column C] [--per row]\n\n"
    "A file is a .npy or .npz array, FPS fingerprints, or else raw bytes; --array reads a tensor\n"
    "of a .safetensors file. Another known format, or text of digits, needs --raw.\n"
    "Without a file, standard input is read.\n"
    "A row is an array's last axis. Negative values need --word.\n"
    "With --digits, values have any length, and a file is a text table with a column of them.\n",
    {OPTION_PER, OPTION_WORD, OPTION_RAW, OPTION_ARRAY, OPTION_DIGITS, OPTION_COLUMN,
     OPTION_HEADER},
    run};
