#include "agreement.h"

#include "console.h"
#include "encoding.h"
#include "padding.h"
#include "values.h"

#include <bitmill/search.h>
#include <string.h>

static void settle_encoding(const struct options *options, enum option_id id,
                            struct collection *side, const struct collection *leader) {
    enum encoding encoding = encoding_option(options, id);
    if (!is_array(side)) {
        if (encoding != UNDECIDED)
            quit(EXIT_USAGE, "--%s is for .npy arrays, but %s is %s", option_name(id), side->name,
                 encoding_name(side->encoding));
        return;
    }
    if (encoding == UNDECIDED && leader && is_array(leader) && leader->width == side->width &&
        same_type(leader->array.type, side->array.type))
        encoding = leader->encoding;
    choose_encoding(side, encoding, id);
    if (!is_set(options, id))
        note("%s: %s taken as %s, with %zu bits in a row", side->name,
             type_phrase(side->array.type).text, encoding_name(side->encoding),
             side->bits ? side->bits : 8 * side->row_bytes);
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

static void adopt_length(const struct options *options, struct collection *side,
                         struct length length) {
    size_t row = side->bits ? SIZE_MAX : first_padded_row(side, length.bits, side->high_bit_first);
    if (row != SIZE_MAX)
        quit(EXIT_USAGE,
             "%s has %zu bits in a row, but row %zu of %s has a bit set beyond them, counting from "
             "the %s bit%s",
             length.source, length.bits, row, side->name, side->high_bit_first ? "high" : "low",
             is_packed(side) ? "; see --bit-order" : "");
    if (!side->bits && length.bits < 8 * side->row_bytes && !is_set(options, OPTION_BITS))
        note("%s: taken to have %zu bits in a row, as %s has", side->name, length.bits,
             length.source);
    side->bits = length.bits;
}

/* Among rows that are packed alike, any order of the bits gives the same scores. */
static void require_bit_order(const struct collection *packed, const struct collection *other) {
    bool alike = (is_packed(other) || other->encoding == TYPED_HEX) &&
                 other->word_bytes == packed->word_bytes;
    if (is_packed(packed) && !alike && packed->rows > 0 && other->rows > 0)
        quit(
            EXIT_USAGE,
            "%s is packed %s and %s is %s%s%s, so the order of the packed bits matters: pass "
            "--bit-order big if the high bit comes first, as from numpy.packbits, or little if the "
            "low bit does, as from RDKit",
            packed->name, type_phrase(packed->array.type).text, other->name,
            encoding_name(other->encoding), is_packed(other) ? " " : "",
            is_packed(other) ? type_phrase(other->array.type).text : "");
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

void reconcile(const struct options *options, struct collection *database,
               struct collection *queries) {
    bool ordered = is_set(options, OPTION_BIT_ORDER), high = high_bit_option(options, false);
    settle_encodings(options, database, queries);
    struct length length = agree_on_length(options, database, queries);
    if (!ordered) {
        require_bit_order(database, queries);
        require_bit_order(queries, database);
    }
    compare_types(database, queries);

    encode(database, high);
    if (queries != database)
        encode(queries, high);
    if (!ordered && is_packed(database) && database->word_bytes == 1 && !queries->bits)
        infer_bit_order(database, queries, length.bits);
    adopt_length(options, database, length);
    adopt_length(options, queries, length);
    if (queries->high_bit_first != database->high_bit_first)
        reverse_bit_order(queries);
}
