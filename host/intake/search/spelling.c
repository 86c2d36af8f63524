#include "spelling.h"

#include "criteria.h"
#include "encoding.h"
#include "face.h"
#include "values.h"

#include <stdlib.h>

static bool is_hashes(const struct collection *side) {
    return side->encoding == HASHES || side->encoding == BIT_STRINGS;
}

static bool is_fps_hex(const struct collection *side) {
    return side->encoding == FPS || side->encoding == TYPED_HEX;
}

/* The bits of a row: as declared, or as many as its bytes hold. */
static size_t length_of_rows(const struct collection *side) {
    return side->bits ? side->bits : 8 * side->row_bytes;
}

static size_t bits_option(const struct options *options) {
    return integer_option(options, OPTION_BITS, 1, BITMILL_MAX_SEARCH_BITS, 0);
}

/* The eight bits of a row from bit `first` on, counted from the high bit of its first byte. Those
 * outside the row are zero. */
static uint8_t byte_from(const uint8_t *row, size_t row_bytes, ptrdiff_t first) {
    ptrdiff_t shift = first & 7, at = (first - shift) / 8;
    unsigned high = at >= 0 && (size_t)at < row_bytes ? row[at] : 0;
    unsigned low = at >= -1 && (size_t)(at + 1) < row_bytes ? row[at + 1] : 0;
    return (uint8_t)((high << 8 | low) >> (8 - shift));
}

/* Puts zeros in front of the numbers, or takes them away. False if that would lose a bit. */
static bool resize(struct collection *side, size_t bits) {
    ptrdiff_t cut = (ptrdiff_t)side->bits - (ptrdiff_t)bits;
    if (cut == 0)
        return true;
    for (size_t row = 0; row < side->rows; row++)
        for (ptrdiff_t end = cut; end > 0; end -= 8)
            if (byte_from(side->data + row * side->row_bytes, side->row_bytes, end - 8))
                return false;
    size_t row_bytes = divide_up(bits, 8);
    uint8_t *bytes = memory_for(side->rows, row_bytes);
    for (size_t row = 0; row < side->rows; row++)
        for (size_t i = 0; i < row_bytes; i++)
            bytes[row * row_bytes + i] = byte_from(side->data + row * side->row_bytes,
                                                   side->row_bytes, cut + 8 * (ptrdiff_t)i);
    replace_data(side, bytes);
    side->bits = bits;
    side->width = side->row_bytes = row_bytes;
    return true;
}

void adopt_hashes(struct collection *collection, const struct hashes *hashes) {
    struct fingerprints *fingerprints = &collection->fingerprints;
    fingerprints->rows = (uint8_t *)hashes->rows.bytes;
    fingerprints->count = hashes->count;
    fingerprints->header.row_bytes = divide_up(hashes->bits, 8);
    fingerprints->header.bits = 8 * fingerprints->header.row_bytes;
    adopt_fingerprints(collection, hashes->radix == BINARY ? BIT_STRINGS : HASHES);
    collection->high_bit_first = true;
    collection->radix = hashes->radix;
    collection->may_lack_zeros = hashes->may_lack_zeros;
    resize(collection, hashes->bits);
}

/* Digits do not tell a length exactly: 11 in hex may be 42 bits, and decimals drop their zeros. But
 * 64 bits against 128 are two kinds of hash. */
static bool could_have_length(const struct collection *side, size_t bits) {
    if (side->radix == DECIMAL)
        return true;
    if (bits < side->bits)
        return side->radix == HEX && side->bits - bits < 4;
    return side->may_lack_zeros && (bits <= 64 || bits < 2 * side->bits);
}

static void take_length(struct collection *side, size_t bits, const char *source) {
    size_t own = side->bits;
    if (bits > 0 && bits != own && could_have_length(side, bits) && resize(side, bits))
        note("%s: taken as numbers of %zu bits, as %s has", side->name, bits, source);
}

static void obey_length(struct collection *side, size_t bits) {
    bool is_exact = side->radix == BINARY && !side->may_lack_zeros;
    if (bits > 0 && !is_exact && !resize(side, bits))
        quit(EXIT_USAGE, "--bits is %zu, but %s holds a number of more bits", bits, side->name);
}

static void respell_as_fps(struct collection *side) {
    side->encoding = TYPED_HEX;
    side->bits = 0;
    side->high_bit_first = false;
}

static void respell_as_words(struct collection *side, size_t word_bytes) {
    size_t count = side->rows * side->row_bytes / word_bytes;
    uint8_t *words = memory_for(count, word_bytes);
    size_t reversal = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word_bytes - 1 : 0;
    for (size_t i = 0; i < count * word_bytes; i++)
        words[i ^ reversal] = side->data[i];
    replace_data(side, words);
    side->array.type = UNSIGNED_TYPE(word_bytes);
    side->array.count = count;
    side->encoding = PACKED;
    side->word_bytes = word_bytes;
    side->width = side->row_bytes / word_bytes;
    side->bits = 0;
    side->high_bit_first = false;
}

/* A bit string is a run of bits, whose order among packed ones must be said. With --digits it is a
 * number, unless that order is known. */
static bool is_number_to(const struct options *options, const struct collection *model,
                         const struct collection *side) {
    if (side->encoding == HASHES)
        return true;
    return is_packed(model) && is_set(options, OPTION_DIGITS) &&
           !is_set(options, OPTION_BIT_ORDER) && !model->has_declared_order;
}

static void fit_hashes(const struct options *options, const struct collection *model,
                       struct collection *side) {
    size_t declared = bits_option(options), whole = 8 * model->row_bytes;
    bool has_bytes = whole > 0 && (is_packed(model) || is_fps_hex(model));
    if (has_bytes && is_number_to(options, model, side)) {
        /* A word prints all its bits, so a shorter number fills it from the low end. */
        size_t bits = declared ? declared : length_of_rows(model);
        if (model->word_bytes > 1 || bits == whole || side->radix == DECIMAL)
            take_length(side, whole, model->name);
        if (side->bits == whole && is_packed(model))
            respell_as_words(side, model->word_bytes);
        else if (side->bits == whole)
            respell_as_fps(side);
    }
    if (is_hashes(side) && declared)
        obey_length(side, declared);
    else if (is_hashes(side) && model != side && !(has_bytes && side->encoding == HASHES))
        take_length(side, length_of_rows(model), model->name);
    if (side->encoding == HASHES && is_fps_hex(model) && side->row_bytes == model->row_bytes)
        quit(EXIT_USAGE,
             "%s has hashes of %zu bits, which do not fill the bytes that %s has as FPS; pass "
             "--digits to read both as numbers",
             side->name, side->bits, model->name);
}

/* 0110 is four bits, unless the other side or --bits has the length that it has in hex. */
static void doubt_fps(const struct options *options, size_t other_bytes, struct collection *side) {
    size_t declared = divide_up(bits_option(options), 8), digits = 2 * side->row_bytes;
    if (!side->may_be_bit_strings)
        return;
    bool is_hex =
        (declared ? declared : other_bytes) == side->row_bytes && bits_option(options) != digits;
    note("%s: taken as %s, with %zu digits in a row", side->name, is_hex ? "FPS" : "bit strings",
         digits);
    if (is_hex)
        return;
    size_t row_bytes = divide_up(digits, 8);
    uint8_t *bytes = memory_for(side->rows, row_bytes);
    for (size_t row = 0; row < side->rows; row++) {
        for (size_t i = 0; i < side->row_bytes; i++) {
            unsigned pair = side->data[row * side->row_bytes + i];
            bytes[row * row_bytes + i / 4] |=
                (uint8_t)((pair >> 3 | (pair & 1)) << (6 - i % 4 * 2));
        }
    }
    replace_data(side, bytes);
    side->encoding = BIT_STRINGS;
    side->radix = BINARY;
    side->high_bit_first = true;
    side->bits = digits;
    side->width = side->row_bytes = row_bytes;
}

/* What a side's rows take if it is sure of that, or 0. */
static size_t sure_bytes(const struct collection *side, const struct collection *doubtful) {
    bool has_as_many_digits = side->bits == 2 * doubtful->row_bytes;
    return side->may_be_bit_strings || has_as_many_digits ? 0 : side->row_bytes;
}

/* Bit strings then lie as the rows of `bits` do. */
static void put_low_bit_first(struct collection *side) {
    if (side->encoding == BIT_STRINGS && side->high_bit_first)
        reverse_bit_order(side);
}

static void note_other_readings(const struct options *options, const struct collection *database,
                                const struct collection *queries) {
    bool is_by_element = database->encoding == BITS || database->encoding == SIGN ||
                         database->encoding == BIT_STRINGS;
    if (queries->encoding == TYPED_HEX && !is_set(options, OPTION_DIGITS) &&
        (is_by_element || database->word_bytes > 1))
        note("--query is read as FPS, with each byte's low bit first; for a hash, which starts at "
             "its high bit, pass --digits hex, or --digits binary for a bit string");
    if (is_set(options, OPTION_BIT_ORDER) && !is_packed(database) && !is_packed(queries))
        note("--bit-order changes nothing here, since no rows are packed");
}

void match_spellings(const struct options *options, struct collection *database,
                     struct collection *queries) {
    size_t database_bytes = sure_bytes(database, queries);
    doubt_fps(options, sure_bytes(queries, database), database);
    if (queries != database)
        doubt_fps(options, database_bytes, queries);
    if (is_hashes(queries))
        fit_hashes(options, database, queries);
    if (is_hashes(database) && queries != database)
        fit_hashes(options, queries, database);
    put_low_bit_first(database);
    put_low_bit_first(queries);
    note_other_readings(options, database, queries);
}

void conform_spelling(const struct options *options, const struct collection *leader,
                      struct collection *other) {
    size_t leader_bytes = leader->encoding == BIT_STRINGS ? 0 : leader->row_bytes;
    doubt_fps(options, leader->bits == 2 * other->row_bytes ? 0 : leader_bytes, other);
    if (is_hashes(other))
        fit_hashes(options, leader, other);
    if (leader->encoding == HASHES && is_fps_hex(other)) {
        if (leader->bits % 8 != 0)
            quit(EXIT_USAGE,
                 "%s has hashes of %zu bits, but %s is read as the bytes of FPS; pass --digits hex",
                 leader->name, leader->bits, other->name);
        other->high_bit_first = true;
    }
    put_low_bit_first(other);
    note_other_readings(options, leader, other);
}

static bool is_list_of_words(const struct options *options, enum option_id id,
                             const struct collection *side) {
    const struct array *array = &side->array;
    if (side->encoding != UNDECIDED || array->shape.rank != 1 || array->type.bytes != 8 ||
        array->type.kind == 'f' || compares_vectors(metric_option(options, BITMILL_HAMMING)))
        return false;
    enum encoding encoding = encoding_option(options, id);
    return encoding == PACKED ||
           (encoding == UNDECIDED && (!holds_only_bits(array) || array->count == 0));
}

/* Whether its rows are one word each, as far as can be told before it is settled. */
static bool has_rows_of_a_word(const struct collection *side) {
    if (side->encoding == VECTORS)
        return false;
    if (side->encoding != UNDECIDED)
        return side->row_bytes > 0 ? side->row_bytes == 8 || (is_hashes(side) && side->bits < 64)
                                   : side->width == 1;
    return side->array.shape.rank == 2 &&
           (side->width == 64 || side->width * side->array.type.bytes == 8);
}

void split_hash_list(const struct options *options, enum option_id encoding,
                     const struct collection *other, struct collection *side) {
    if (other->encoding == VECTORS || !is_list_of_words(options, encoding, side))
        return;
    size_t bits = bits_option(options);
    if (bits ? bits > 64 : other != side && !has_rows_of_a_word(other))
        return;
    side->array.shape = (struct shape){2, {side->array.count, 1}};
    side->rows = side->next_row = side->array.count;
    side->width = 1;
    side->encoding = PACKED;
}

void split_hash_lists(const struct options *options, struct collection *database,
                      struct collection *queries) {
    split_hash_list(options, OPTION_ENCODING, queries, database);
    if (queries == database)
        return;
    bool follows = !is_set(options, OPTION_QUERY_ENCODING) && is_set(options, OPTION_ENCODING);
    split_hash_list(options, follows ? OPTION_ENCODING : OPTION_QUERY_ENCODING, database, queries);
    if (database->array.shape.rank == 1 && database->array.count > 1 &&
        is_list_of_words(options, OPTION_ENCODING, database))
        note("%s: is 1-D, so it is one row; if each word is a hash, pass --bits 64",
             database->name);
}
