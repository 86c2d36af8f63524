/* Reads the operands of `popcount` in pieces. */
#include "source.h"

#include "commands/commands.h"
#include "console.h"
#include "digits.h"
#include "files.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum scope scope_option(const struct options *options) {
    const char *const names[] = {"element", "row", "position", NULL};
    return choice_option(options, OPTION_PER, names, TOTAL);
}

static void open_fps(struct source *source, enum scope scope) {
    if (scope == PER_ELEMENT)
        quit(EXIT_USAGE, "%s: FPS has no elements; --per row counts each fingerprint",
             source->input.name);
    fps_open(&source->fps, &source->input);
    check_input(&source->input);
    source->shape = (struct shape){2, {0, larger(source->fps.header.row_bytes, 1)}};
}

/* There are two ways to count the rows of a Fortran-order array. Gathering rows takes one read per
 * column and piece, which is quadratic in the width. Reading in file order needs a counter for
 * every row, which takes too much memory only if there are many short rows. In that case a piece
 * holds thousands of rows, so gathering is cheap. */
static bool is_best_read_by_column(const struct shape *shape, size_t element_bytes) {
    const size_t long_row_bytes = 16 * KIB;
    size_t columns = shape->extents[shape->rank - 1];
    size_t rows = shape_count(shape) / columns;
    return rows <= PIECE_BYTES / sizeof(uint64_t) || columns * element_bytes >= long_row_bytes;
}

void open_source(struct source *source, const struct options *options, const char *path,
                 enum scope scope) {
    *source = (struct source){.type = UNSIGNED_TYPE(1)};
    open_input(&source->input, path);
    enum file_format format = recognise_or_take_raw(options, &source->input);
    bool is_array = format == FORMAT_NPY || is_archive(format);
    source->format = is_array ? ARRAY : format == FORMAT_FPS ? FPS : RAW_BYTES;
    if (source->format != RAW_BYTES || scope != PER_POSITION)
        forbid_option(options, OPTION_WORD,
                      "is for typed values, and for --per position of raw bytes; a file has its "
                      "own element size");
    if (source->format == FPS) {
        source->input.ignores_fps_type = is_set(options, OPTION_IGNORE_TYPE);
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
        source->type.bytes = any_word_option(options, 8) / 8;
        source->shape =
            (struct shape){1, {source->input.size == UNKNOWN_SIZE ? 0 : source->input.size}};
        return;
    }
    open_array(options, &source->input, format, &source->array);
    source->type = source->array.layout.type;
    source->shape = source->array.layout.shape;
    if (is_set(options, OPTION_OP)) /* both operands must be read in the same order */
        return;
    source->comes_by_column = scope == PER_ROW && source->array.layout.fortran_order &&
                              is_best_read_by_column(&source->shape, source->type.bytes);
    if (scope == TOTAL || scope == PER_POSITION ||
        source->comes_by_column) /* take the elements in the file's order */
        source->array.layout.fortran_order = false;
}

size_t read_source(struct source *source, void *to, size_t bytes) {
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

void close_source(struct source *source) {
    fps_close(&source->fps);
    input_close(&source->input);
}

static bool is_same_shape(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && !memcmp(a->extents, b->extents, a->rank * sizeof *a->extents);
}

/* Returns the size of the second array if it is to be repeated, or 0 if the shapes are equal. */
static size_t match_arrays(const struct source *first, const struct source *second) {
    if (first->type.bytes != second->type.bytes)
        quit(EXIT_USAGE, "%s holds %s and %s holds %s; their elements must have one size",
             first->input.name, type_phrase(first->type).text, second->input.name,
             type_phrase(second->type).text);
    const struct shape *a = &first->shape, *b = &second->shape;
    if (is_same_shape(a, b))
        return 0;
    size_t count = shape_count(b);
    bool is_row = count > 0 && a->rank > 0 && b->rank > 0 && count == b->extents[b->rank - 1] &&
                  count == a->extents[a->rank - 1];
    if (count != 1 && !is_row)
        quit(EXIT_USAGE,
             "%s has shape %s and %s has shape %s; the second must have the shape of the first, or "
             "be one row or one element",
             first->input.name, shape_phrase(a).text, second->input.name, shape_phrase(b).text);
    return count * second->type.bytes;
}

static void match_fingerprints(const struct options *options, const struct source *first,
                               const struct source *second) {
    const struct fps_header *a = &first->fps.header, *b = &second->fps.header;
    if (a->row_bytes != b->row_bytes || (a->bits && b->bits && a->bits != b->bits))
        quit(EXIT_USAGE, "%s has fingerprints of %zu bits and %s of %zu; they must match",
             first->input.name, a->bits ? a->bits : 8 * a->row_bytes, second->input.name,
             b->bits ? b->bits : 8 * b->row_bytes);
    if (*a->type && *b->type && strcmp(a->type, b->type) != 0 &&
        !is_set(options, OPTION_IGNORE_TYPE))
        quit(EXIT_USAGE, "%s and %s have different #type lines; pass --ignore-type to compare them",
             first->input.name, second->input.name);
}

void open_other_operand(struct other_operand *other, const struct options *options,
                        enum scope scope, const struct source *first) {
    static const char *const formats[] = {"raw bytes", "an array", "FPS"};
    const char *text = options->operands[1];
    struct source *second = &other->source;
    *other = (struct other_operand){.is_file = !is_typed_value(text)};
    if (!other->is_file) {
        if (first->format == FPS || first->type.bytes > sizeof(uint64_t))
            quit(EXIT_USAGE, "%s: has no words that %s could go with; give a second file",
                 first->input.name, text);
        uint64_t word = typed_word("the second operand", text, 8 * first->type.bytes);
        other->period = other->filled = first->type.bytes;
        other->piece = memory_for(PIECE_BYTES + other->period, 1);
        memcpy(other->piece, &word, other->period);
        return;
    }
    open_source(second, options, text, scope);
    if (second->format != first->format)
        quit(EXIT_USAGE, "%s is %s and %s is %s; they must have one format", first->input.name,
             formats[first->format], second->input.name, formats[second->format]);
    size_t ahead = 0;
    if (second->format == ARRAY) {
        ahead = other->period = match_arrays(first, second);
    } else if (second->format == FPS) {
        match_fingerprints(options, first, second);
        ahead = second->shape.extents[1];
    }
    other->piece = memory_for(PIECE_BYTES + ahead, 1);
    other->filled = ahead ? read_source(second, other->piece, ahead) : 0;
    /* A single fingerprint is repeated. Only a read reveals whether another follows. */
    if (second->format == FPS && !second->fps.record)
        other->period = other->filled;
}

static _Noreturn void refuse_length(const struct source *shorter, const struct source *longer) {
    quit(EXIT_USAGE, "%s is shorter than %s; they must have one length", shorter->input.name,
         longer->input.name);
}

const void *read_other_operand(struct other_operand *other, const struct source *first,
                               size_t bytes) {
    if (other->period == 0) {
        size_t missing = bytes - smaller(bytes, other->filled);
        if (read_source(&other->source, other->piece + other->filled, missing) < missing)
            refuse_length(&other->source, first);
        other->filled = 0;
        return other->piece;
    }
    size_t phase = (first->bytes_done - bytes) % other->period;
    while (other->filled < phase + bytes) {
        size_t more = smaller(other->filled, PIECE_BYTES + other->period - other->filled);
        memcpy(other->piece + other->filled, other->piece, more);
        other->filled += more;
    }
    return other->piece + phase;
}

void close_other_operand(struct other_operand *other, const struct source *first) {
    struct source *second = &other->source;
    if (other->is_file && other->period == 0 && second->format != ARRAY &&
        (second->format == FPS ? second->fps.record != NULL
                               : read_source(second, other->piece, 1) > 0))
        refuse_length(first, second);
    if (other->is_file)
        close_source(second);
    free(other->piece);
}
