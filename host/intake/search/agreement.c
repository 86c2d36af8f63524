#include "agreement.h"

#include "encoding.h"
#include "face.h"
#include "padding.h"
#include "spelling.h"
#include "values.h"

#include <string.h>

static void settle_encoding(const struct options *options, enum option_id id,
                            struct collection *side, const struct collection *leader) {
    enum encoding encoding = encoding_option(options, id);
    if (!is_array(side)) {
        if (encoding != UNDECIDED)
            quit(EXIT_USAGE, "--%s is for .npy arrays and other numbers, but %s is %s",
                 option_name(id), side->name, encoding_name(side->encoding));
        return;
    }
    if (encoding == UNDECIDED) /* its format or its shape may have said that it is packed */
        encoding = side->encoding;
    if (encoding == UNDECIDED && leader && is_array(leader) && leader->width == side->width &&
        same_type(leader->array.type, side->array.type))
        encoding = leader->encoding;
    choose_encoding(side, encoding, id);
    if (!is_set(options, id))
        note("%s: %s taken as %s, with %zu bits in a row", side->name, type_of(side).text,
             encoding_name(side->encoding), side->bits ? side->bits : 8 * side->row_bytes);
}

/* The database decides for queries that look like it, unless it has no rows to go by. */
static void settle_encodings(const struct options *options, struct collection *database,
                             struct collection *queries) {
    if (queries == database) {
        settle_encoding(options, OPTION_ENCODING, database, NULL);
    } else if (database->rows > 0 || is_set(options, OPTION_ENCODING)) {
        settle_encoding(options, OPTION_ENCODING, database, NULL);
        settle_encoding(options, OPTION_QUERY_ENCODING, queries, database);
    } else {
        settle_encoding(options, OPTION_QUERY_ENCODING, queries, NULL);
        settle_encoding(options, OPTION_ENCODING, database, queries);
    }
}

/* A length, and who declared it. */
struct length {
    size_t bits;
    const char *source;
};

static void require_length(const struct collection *side, struct length length) {
    if (side->bits && side->bits != length.bits)
        quit(EXIT_USAGE, "%s has %zu bits in a row, but %s (read as %s) has %zu", length.source,
             length.bits, side->name, encoding_name(side->encoding), side->bits);
    size_t due = round_up(divide_up(length.bits, 8), side->word_bytes);
    if (side->row_bytes && side->row_bytes != due)
        quit(
            EXIT_USAGE,
            "%s has %zu bits in a row, which take %zu bytes, but %s (read as %s) has %zu bytes, or "
            "%zu bits",
            length.source, length.bits, due, side->name, encoding_name(side->encoding),
            side->row_bytes, 8 * side->row_bytes);
}

static struct length agree_on_length(const struct options *options,
                                     const struct collection *database,
                                     const struct collection *queries) {
    const struct length claims[] = {
        {integer_option(options, OPTION_BITS, 1, BITMILL_MAX_SEARCH_BITS, 0), "--bits"},
        {database->bits, database->name},
        {queries->bits, queries->name},
        {8 * database->row_bytes, database->name},
        {8 * queries->row_bytes, queries->name},
        {8, "nothing"}}; /* without any rows, one length serves as well as another */
    const struct length *length = claims;
    while (!length->bits)
        length++;
    if (length->bits > BITMILL_MAX_SEARCH_BITS)
        quit(EXIT_USAGE, "%s: has %zu bits in a row; search takes at most %d", length->source,
             length->bits, BITMILL_MAX_SEARCH_BITS);
    require_length(database, *length);
    require_length(queries, *length);
    return *length;
}

static size_t first_padded_row(const struct collection *side, size_t bits, bool high_bit_first) {
    return first_row_with_padding(side->data, side->rows, side->row_bytes, bits, high_bit_first);
}

static _Noreturn void refuse_padding(const struct collection *side, size_t row, bool high_bit_first,
                                     struct length length) {
    quit(EXIT_USAGE,
         "%s has %zu bits in a row, but row %zu of %s has a bit set beyond them, counting from the "
         "%s bit%s",
         length.source, length.bits, row, side->name, high_bit_first ? "high" : "low",
         is_packed(side) ? "; see --bit-order" : "");
}

/* RDKit has 167 MACCS keys, of which key 0 is never set. Others leave it out, and so every bit is
 * one place lower, in the same 21 bytes. */
static void warn_of_maccs(const struct collection *side, struct length length) {
    if (side->encoding == TYPED_HEX || side->rows == 0 ||
        (length.bits != 166 && length.bits != 167))
        return;
    for (size_t row = 0; length.bits == 166 && row < side->rows; row++)
        if (side->data[row * side->row_bytes] & (side->high_bit_first ? 0x80 : 1))
            return;
    note(
        "warning: %s declares no length; if it has %zu MACCS keys, not the %zu of %s, every bit is "
        "off by one; --bits %zu says that they agree",
        side->name, 166 + 167 - length.bits, length.bits, length.source, length.bits);
}

static void adopt_length(const struct options *options, struct collection *side,
                         struct length length) {
    size_t row = side->bits ? SIZE_MAX : first_padded_row(side, length.bits, side->high_bit_first);
    if (row != SIZE_MAX)
        refuse_padding(side, row, side->high_bit_first, length);
    if (!side->bits && length.bits < 8 * side->row_bytes && !is_set(options, OPTION_BITS)) {
        note("%s: taken to have %zu bits in a row, as %s has", side->name, length.bits,
             length.source);
        warn_of_maccs(side, length);
    }
    side->bits = length.bits;
}

static bool has_rows_to_match(const struct collection *side) {
    return side->rows > 0 || is_indexed(side); /* an empty index will have some */
}

/* Among rows that are packed alike, any order of the bits gives the same scores. */
static void require_bit_order(const struct collection *packed, const struct collection *other) {
    bool alike = (is_packed(other) || other->encoding == TYPED_HEX) &&
                 other->word_bytes == packed->word_bytes;
    if (is_packed(packed) && !alike && has_rows_to_match(packed) && has_rows_to_match(other))
        quit(
            EXIT_USAGE,
            "%s is packed %s and %s is %s%s%s, so the order of the packed bits matters: pass "
            "--bit-order big if the high bit comes first, as from numpy.packbits, or little if the "
            "low bit does, as from RDKit",
            packed->name, type_phrase(packed->array.type).text, other->name,
            encoding_name(other->encoding), is_packed(other) ? " " : "",
            is_packed(other) ? type_phrase(other->array.type).text : "");
}

static void require_bit_orders(const struct collection *a, const struct collection *b) {
    require_bit_order(a, b);
    require_bit_order(b, a);
}

/* Where only the place of the padding depends on the order, it is the order that leaves
 * it clear. */
static void infer_bit_order(struct collection *database, struct collection *queries, size_t bits) {
    bool high = first_padded_row(database, bits, false) != SIZE_MAX ||
                first_padded_row(queries, bits, false) != SIZE_MAX;
    database->high_bit_first = queries->high_bit_first = high;
}

static void compare_types(const struct collection *database, const struct collection *queries) {
    const char *ours = database->fingerprints.header.type;
    const char *theirs = queries->fingerprints.header.type;
    if (*ours && *theirs && strcmp(ours, theirs) != 0)
        note("warning: %s has #type=%s, but %s has #type=%s", database->name, ours, queries->name,
             theirs);
}

void reconcile_bits(const struct options *options, struct collection *database,
                    struct collection *queries) {
    bool ordered = is_set(options, OPTION_BIT_ORDER), high = high_bit_option(options, false);
    settle_encodings(options, database, queries);
    match_spellings(options, database, queries);
    struct length length = agree_on_length(options, database, queries);
    if (!ordered)
        require_bit_orders(database, queries);
    compare_types(database, queries);

    encode(database, high);
    if (queries != database)
        encode(queries, high);
    if (!ordered && is_packed(database) && database->word_bytes == 1 && !queries->bits)
        infer_bit_order(database, queries, length.bits);
    database->has_declared_length = database->bits || is_set(options, OPTION_BITS);
    database->has_declared_order = ordered;
    adopt_length(options, database, length);
    adopt_length(options, queries, length);
    if (queries->high_bit_first != database->high_bit_first)
        reverse_bit_order(queries);
}

/* A search for the first row with a bit beyond a length, among rows whose layout is fixed. */
struct padding_search {
    size_t row_bytes, bits;
    bool high_bit_first;
    size_t reversed_bytes; /* as lay_out_rows has it */
    size_t row;            /* SIZE_MAX until one is found */
};

static bool look_for_padding(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct padding_search *search = user;
    size_t last = search->bits / 8, spare = search->bits % 8;
    unsigned beyond = search->high_bit_first ? 0xFFU >> spare : 0xFFU << spare;
    for (size_t row = 0; row < count; row++) {
        const uint8_t *bytes = (const uint8_t *)rows + row * search->row_bytes;
        for (size_t at = last; at < search->row_bytes; at++) {
            if (bytes[at ^ (search->reversed_bytes - 1)] & (at == last ? beyond : 0xFFU)) {
                search->row = first_row + row;
                return false;
            }
        }
    }
    return true;
}

static void require_clear_padding(const struct collection *leader, struct length length,
                                  bool high_bit_first, size_t reversed_bytes) {
    struct padding_search search = {.row_bytes = visited_row_bytes(leader),
                                    .bits = length.bits,
                                    .high_bit_first = high_bit_first,
                                    .reversed_bytes = reversed_bytes,
                                    .row = SIZE_MAX};
    if (length.bits < leader->bits)
        visit_rows(leader, look_for_padding, &search);
    if (search.row != SIZE_MAX)
        refuse_padding(leader, search.row, high_bit_first, length);
}

/* A settled database as it was before it took a length. */
static struct collection source_of(const struct collection *database) {
    struct collection source = *database;
    source.bits = database->has_declared_length ? database->bits : 0;
    return source;
}

void check_length_option(const struct options *options, const struct collection *database) {
    struct collection source = source_of(database);
    agree_on_length(options, &source, &source);
}

void conform_bits(const struct options *options, enum option_id encoding,
                  const struct collection *leader, struct collection *other) {
    struct collection source = source_of(leader);
    settle_encoding(options, encoding, other, leader);
    conform_spelling(options, &source, other);
    struct length length = agree_on_length(options, &source, other);
    bool ordered = is_set(options, OPTION_BIT_ORDER) || leader->encoding == HASHES ||
                   (is_packed(leader) && leader->has_declared_order);
    if (!ordered)
        require_bit_orders(leader, other);
    compare_types(leader, other);

    /* --bit-order also says what the leader's packed words meant, if nothing did before. They stay
     * as they lie, so the other's bytes go in the order that matches them. */
    bool high = high_bit_option(options, leader->high_bit_first);
    bool leader_high =
        is_packed(leader) && !leader->has_declared_order ? high : leader->high_bit_first;
    bool is_reread = leader_high != leader->high_bit_first;
    size_t reversed_bytes = is_reread ? leader->word_bytes : 1;
    if (is_reread && leader->bits < 8 * leader->row_bytes)
        quit(
            EXIT_USAGE,
            "--bit-order is %s, but %s keeps its %zu bits from the %s bit on; create it again with "
            "that --bit-order",
            options->values[OPTION_BIT_ORDER], leader->name, leader->bits, high ? "low" : "high");
    require_clear_padding(leader, length, leader_high, reversed_bytes);

    encode(other, high);
    if (!ordered && !other->bits)
        other->high_bit_first = leader_high;
    adopt_length(options, other, length);
    if (other->high_bit_first != leader_high)
        reverse_bit_order(other);
    if (reversed_bytes > 1 || other->row_bytes < divide_up(leader->bits, 8))
        lay_out_rows(other, leader->row_bytes, reversed_bytes);
}
