/* Decides the length and the bit order of two inputs of bits, step by step, and encodes both. */
#include "bits.h"

#include "encoding.h"

#include <string.h>

#define NO_ROW SIZE_MAX

/* The two inputs, called sides, and the decisions made so far. Each step below adds some. */
struct pair {
    const struct row_settings *settings;
    struct collection *database, *other; /* the same, if there is only the database */
    struct feedback *feedback;

    const struct collection *as_number; /* the side whose hashes spell the other's bytes, or NULL */
    size_t bits;
    const char *source_of_bits;     /* NULL for the settings */
    bool database_high, other_high; /* whether each side's bytes start at their high bit */
};

#define SOURCE_OF_BITS(pair) ((pair)->source_of_bits ? (pair)->source_of_bits : OPTION("bits"))

static bool is_number(const struct collection *side) {
    return side->encoding == HASHES || side->encoding == BIT_STRINGS;
}

static bool is_fps(const struct collection *side) {
    return side->encoding == FPS || side->encoding == TYPED_HEX;
}

/* Whether the side has one element or digit for each bit. */
static bool is_unpacked(const struct collection *side) {
    return side->encoding == BITS || side->encoding == SIGN || side->encoding == BIT_STRINGS;
}

static struct collection *opposite(const struct pair *pair, const struct collection *side) {
    return side == pair->database ? pair->other : pair->database;
}

/* Runs a step on each side, or only once if there is only the database. */
static bool for_both(struct pair *pair, bool (*step)(struct pair *, struct collection *)) {
    return step(pair, pair->other) && (pair->other == pair->database || step(pair, pair->database));
}

/* Digits */

/* Reads 0110 as four bits, unless only its length as hex matches the expected length. */
static bool read_binary_digits(struct pair *pair, struct collection *side) {
    const struct collection *counterpart = opposite(pair, side);
    if (!side->may_be_bit_strings || side->is_resolved)
        return true;
    size_t digits = 2 * side->row_bytes, bits = pair->settings->bits;
    if (!bits && !counterpart->may_be_bit_strings && counterpart->encoding != BIT_STRINGS)
        bits = counterpart->bits ? counterpart->bits : 8 * counterpart->row_bytes;
    bool is_hex = divide_up(bits, 8) == side->row_bytes && bits != digits;
    send_note(pair->feedback, "%s: taken as %s, with %zu digits in a row", side->name,
              is_hex ? "FPS" : "bit strings", digits);
    side->may_be_bit_strings = false;
    return is_hex || reread_as_bit_strings(side, pair->feedback);
}

/* Digits do not give an exact length: 11 hex digits may be 42 bits, and decimals have no leading
 * zeros. But 64 bits and 128 bits are different kinds of hash. */
static bool could_have_length(const struct collection *side, size_t bits) {
    if (side->radix == DECIMAL)
        return true;
    if (bits < side->bits)
        return side->radix == HEX && side->bits - bits < 4;
    return side->may_lack_zeros && (bits <= 64 || bits < 2 * side->bits);
}

/* Gives hashes the other side's length, if they can have it. */
static bool stretch_hashes(struct pair *pair, struct collection *side, size_t bits) {
    if (side->is_resolved || bits == 0 || bits == side->bits || !could_have_length(side, bits) ||
        !hashes_fit(side, bits))
        return true;
    send_note(pair->feedback, "%s: taken as numbers of %zu bits, as %s has", side->name, bits,
              opposite(pair, side)->name);
    return resize_hashes(side, bits, pair->feedback);
}

/* Whether the side's digits spell the bytes of `model`, as a number. A bit string is a sequence of
 * bits instead, unless the user gave --digits and the bit order of the packed side is unknown. */
static bool compares_as_number(const struct row_settings *settings, const struct collection *side,
                               const struct collection *counterpart) {
    if (side->encoding == HASHES)
        return is_packed(counterpart) || is_fps(counterpart);
    return is_packed(counterpart) && !side->is_resolved && settings->file.digits &&
           !settings->bit_order && !counterpart->has_declared_order;
}

static bool fit_hashes(struct pair *pair, struct collection *side) {
    const struct collection *counterpart = opposite(pair, side);
    if (!is_number(side))
        return true;
    size_t named = pair->settings->bits, whole = 8 * counterpart->row_bytes;
    size_t bits = named ? named : counterpart->bits ? counterpart->bits : whole;
    bool spells_bytes = whole > 0 && compares_as_number(pair->settings, side, counterpart);
    /* A word is written with all its bits, so a shorter number goes in its low bits. */
    if (spells_bytes && (counterpart->word_bytes > 1 || bits == whole || side->radix == DECIMAL) &&
        !stretch_hashes(pair, side, whole))
        return false;
    if (spells_bytes && side->bits == whole) {
        pair->as_number = side;
        return true;
    }
    if (spells_bytes && is_fps(counterpart) && side->row_bytes == counterpart->row_bytes)
        return REFUSE(
            pair->feedback,
            "%s has hashes of %zu bits, which do not fill the bytes that %s has as FPS; pass "
            "%s to read both as numbers",
            side->name, side->bits, counterpart->name, OPTION_WITH("digits", "hex"));
    if (!named)
        return (spells_bytes && side->encoding == HASHES) || stretch_hashes(pair, side, bits);
    if (side->is_resolved || (side->radix == BINARY && !side->may_lack_zeros))
        return true;
    if (!hashes_fit(side, named))
        return REFUSE(pair->feedback, "%s is %zu, but %s holds a number of more bits",
                      OPTION("bits"), named, side->name);
    return resize_hashes(side, named, pair->feedback);
}

/* A bit string that is not read as a number is stored low bit first, like the encoding `bits`. */
static bool store_bit_strings(struct pair *pair, struct collection *side) {
    bool must_reverse =
        side->encoding == BIT_STRINGS && side->high_bit_first && side != pair->as_number;
    return !must_reverse || side->is_resolved || reverse_bit_order(side, pair->feedback);
}

/* Length */

/* The length that the side declares, or 0 if its length comes only from its size in bytes. */
static size_t declared_bits(const struct pair *pair, const struct collection *side) {
    return side == pair->as_number || (side->is_resolved && !side->has_declared_length)
               ? 0
               : side->bits;
}

static bool choose_length(struct pair *pair) {
    const struct collection *database = pair->database, *other = pair->other;
    const struct {
        size_t bits;
        const char *source;
    } claims[] = {{pair->settings->bits, NULL},
                  {declared_bits(pair, database), database->name},
                  {declared_bits(pair, other), other->name},
                  {8 * database->row_bytes, database->name},
                  {8, database->name}}; /* without rows, any length will do */
    size_t first = 0;
    while (!claims[first].bits)
        first++;
    pair->bits = claims[first].bits;
    pair->source_of_bits = claims[first].source;
    return pair->bits <= BITMILL_MAX_SEARCH_BITS ||
           REFUSE(pair->feedback, "%s: has %zu bits in a row; search takes at most %d",
                  SOURCE_OF_BITS(pair), pair->bits, BITMILL_MAX_SEARCH_BITS);
}

static bool check_length(struct pair *pair, struct collection *side) {
    size_t bits = pair->bits, own = declared_bits(pair, side);
    if (own && own != bits)
        return REFUSE(pair->feedback, "%s has %zu bits in a row, but %s (read as %s) has %zu",
                      SOURCE_OF_BITS(pair), bits, side->name, encoding_name(side->encoding), own);
    size_t word_bytes = (side == pair->as_number ? opposite(pair, side) : side)->word_bytes;
    size_t expected_bytes = round_up(divide_up(bits, 8), word_bytes);
    if (side->row_bytes && side->row_bytes != expected_bytes)
        return REFUSE(
            pair->feedback,
            "%s has %zu bits in a row, which take %zu bytes, but %s (read as %s) has %zu bytes, or "
            "%zu bits",
            SOURCE_OF_BITS(pair), bits, expected_bytes, side->name, encoding_name(side->encoding),
            side->row_bytes, 8 * side->row_bytes);
    return true;
}

/* Bit order */

static bool is_order_known(const struct pair *pair) {
    const struct collection *database = pair->database;
    return pair->settings->bit_order || (is_packed(database) && database->has_declared_order);
}

/* Whether the bytes of both sides mean the same, so that any order of the bits gives the same
 * scores. Words of one size are packed alike, unless the user names an order for each. */
static bool are_written_alike(const struct pair *pair) {
    const struct collection *database = pair->database, *other = pair->other;
    if (database == other || is_unpacked(database) || is_unpacked(other))
        return pair->as_number != NULL;
    if (pair->as_number || (!is_packed(database) && !is_packed(other)))
        return true;
    if (!is_packed(database))
        return false;
    if (is_packed(other))
        return database->word_bytes == other->word_bytes && !pair->settings->bit_order;
    return other->encoding == TYPED_HEX && database->word_bytes == 1 && !is_order_known(pair);
}

/* Whether the bit order setting applies to this side. If hex is compared with packed rows, the
 * setting applies to the packed rows. */
static bool has_open_order(const struct pair *pair, const struct collection *side) {
    const struct collection *counterpart = opposite(pair, side);
    return !side->has_declared_order &&
           (is_packed(side) ||
            (side->is_bare_hex && (counterpart == side || is_unpacked(counterpart))));
}

static bool starts_high(const struct pair *pair, const struct collection *side) {
    const struct row_settings *settings = pair->settings;
    if (!has_open_order(pair, side))
        return side->high_bit_first;
    if (settings->bit_order)
        return settings->bit_order == HIGH_BIT_FIRST;
    if (side->is_bare_hex)
        return side->high_bit_first || settings->file.digits;
    return is_packed(pair->database) && pair->database->high_bit_first;
}

/* FPSim2 packs RDKit's fingerprints into 64-bit words from the high bit down. It keeps a shorter
 * last piece in the low bits of its word, which neither bit order describes. */
static const char *advice_for_fpsim2(const struct pair *pair, const struct collection *side) {
    if (!is_packed(side) || side->word_bytes != 8 || pair->bits % 64 == 0)
        return "";
    return "; FPSim2's arrays of this length fit neither order, so read the FPSim2 file with "
           "bitmill.Index.from_file";
}

static bool refuse_packed(const struct pair *pair, const struct collection *packed) {
    const struct collection *counterpart = opposite(pair, packed);
    return REFUSE(
        pair->feedback,
        "%s is packed %s and %s is %s%s%s, so the order of the packed bits matters: pass %s "
        "if the high bit comes first, as from numpy.packbits or FPSim2, or %s if the low bit does, "
        "as from RDKit's BitVectToBinaryText%s%s%s",
        packed->name, type_phrase(packed->array.type).text, counterpart->name,
        encoding_name(counterpart->encoding), is_packed(counterpart) ? " " : "",
        is_packed(counterpart) ? type_phrase(counterpart->array.type).text : "",
        OPTION_WITH("bit-order", "big"), OPTION_WITH("bit-order", "little"),
        advice_for_fpsim2(pair, packed),
        counterpart->is_bare_hex ? "; for hashes in hex, pass only " : "",
        counterpart->is_bare_hex ? OPTION_WITH("digits", "hex") : "");
}

/* FPS and hashes are both written in hex, and start each byte at opposite ends. */
static bool check_hex_order(const struct pair *pair, const struct collection *hex) {
    const struct row_settings *settings = pair->settings;
    const struct collection *counterpart = opposite(pair, hex);
    /* Squares of bits come from ImageHash, whose hex starts at the high bit. */
    bool is_image_hash = hex->encoding == HASHES && counterpart->is_squares;
    if (is_unpacked(counterpart) && !settings->bit_order && !settings->file.digits &&
        !is_image_hash)
        return REFUSE(
            pair->feedback,
            "%s is hex and %s is %s, so the order of the bits in the hex matters: pass %s "
            "for hashes, which start at the high bit as from ImageHash or numpy.packbits, "
            "or %s for FPS, as from RDKit",
            hex->name, counterpart->name, encoding_name(counterpart->encoding),
            OPTION_WITH("digits", "hex"), OPTION_WITH("bit-order", "little"));
    /* A typed query is defined as FPS against packed bytes. */
    bool is_defined = hex->encoding == TYPED_HEX && counterpart->word_bytes == 1;
    if (is_packed(counterpart) && is_fps(hex) && starts_high(pair, counterpart) && !is_defined)
        return REFUSE(pair->feedback,
                      "%s is hex that could be hashes or FPS, which differ against the packed bits "
                      "of %s: pass %s for hashes, or give FPS in a file that starts with #FPS1",
                      hex->name, counterpart->name, OPTION_WITH("digits", "hex"));
    return true;
}

static bool check_order(struct pair *pair, struct collection *side) {
    const struct collection *database = pair->database;
    if (side->encoding == HASHES && side->bits % 8 != 0 && !starts_high(pair, side))
        return REFUSE(pair->feedback,
                      "%s has hashes of %zu bits, which start at their high bit; for %s, give the "
                      "rows as an FPS file",
                      side->name, side->bits, OPTION_WITH("bit-order", "little"));
    if (database == pair->other || pair->other->rows == 0 || are_written_alike(pair))
        return true;
    if (is_packed(side))
        return is_order_known(pair) || refuse_packed(pair, side);
    return !side->is_bare_hex || side->has_declared_order || check_hex_order(pair, side);
}

static bool choose_orders(struct pair *pair) {
    const struct collection *database = pair->database, *other = pair->other;
    pair->database_high = starts_high(pair, database);
    pair->other_high = starts_high(pair, other);
    if (pair->as_number == database) /* a word is written from its high byte down */
        pair->database_high = other->word_bytes > 1 || pair->other_high;
    if (are_written_alike(pair))
        pair->other_high = pair->database_high;
    /* An index stores no padding, so a partial last word cannot be reinterpreted in the other
     * order. */
    if (database->is_resolved && pair->database_high != database->high_bit_first &&
        database->bits < 8 * database->row_bytes)
        return REFUSE(
            pair->feedback,
            "%s is %s, but %s keeps its %zu bits from the %s bit on; create it again with that %s",
            OPTION("bit-order"), pair->database_high ? "big" : "little", database->name,
            database->bits, pair->database_high ? "low" : "high", OPTION("bit-order"));
    return true;
}

/* Padding */

/* A search for the first row that has any of the bits [first, end) set. */
struct bit_search {
    size_t row_bytes, first, end;
    size_t flip; /* turns a bit's number into its place in the row's bytes, low bit first */
    size_t row;
};

static bool look_for_bits(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct bit_search *search = user;
    for (size_t row = 0; row < count; row++) {
        const uint8_t *bytes = (const uint8_t *)rows + row * search->row_bytes;
        for (size_t bit = search->first; bit < search->end; bit++) {
            size_t place = bit ^ search->flip;
            if (bytes[place / 8] >> place % 8 & 1) {
                search->row = first_row + row;
                return false;
            }
        }
    }
    return true;
}

/* A resolved database's bytes are never rearranged, even if the bit order setting reverses their
 * meaning. Returns the size of the words whose bytes are then reversed, or 1. */
static size_t reversed_bytes(const struct pair *pair) {
    const struct collection *database = pair->database;
    return pair->database_high != database->high_bit_first ? database->word_bytes : 1;
}

static bool find_bits(const struct pair *pair, const struct collection *side, size_t first,
                      size_t end, size_t *row) {
    bool is_database = side == pair->database;
    bool is_high = is_database ? pair->database_high : pair->other_high;
    struct bit_search search = {.row_bytes = visited_row_bytes(side),
                                .first = first,
                                .end = end,
                                .flip = (is_database ? 8 * (reversed_bytes(pair) - 1) : 0) |
                                        (is_high ? 7 : 0),
                                .row = NO_ROW};
    bool is_visited = first >= end || visit_rows(side, look_for_bits, &search, pair->feedback);
    *row = search.row;
    return is_visited;
}

static bool find_padding(const struct pair *pair, const struct collection *side, size_t *row) {
    size_t end = side->is_resolved ? side->bits : 8 * side->row_bytes;
    return find_bits(pair, side, pair->bits, declared_bits(pair, side) ? 0 : end, row);
}

/* If the bit order affects only where the padding is, chooses the order that leaves it zero. */
static bool infer_order(struct pair *pair) {
    struct collection *database = pair->database, *other = pair->other;
    bool has_packed_bytes = pair->as_number == database
                                ? is_packed(other) && other->word_bytes == 1
                                : is_packed(database) && database->word_bytes == 1;
    bool is_open = has_packed_bytes && !database->is_resolved && !pair->settings->bit_order &&
                   !declared_bits(pair, other);
    size_t ours = NO_ROW, theirs = NO_ROW;
    if (is_open && !(find_padding(pair, database, &ours) && find_padding(pair, other, &theirs)))
        return false;
    if (ours != NO_ROW || theirs != NO_ROW) {
        pair->database_high = database->high_bit_first = true;
        pair->other_high = other->high_bit_first = true;
    }
    return true;
}

/* RDKit has 167 MACCS keys, of which key 0 is never set. Others leave it out, and so every bit is
 * one place lower, in the same 21 bytes. Only a set bit 0 tells the two apart. */
static bool check_maccs(const struct pair *pair, const struct collection *side) {
    const struct collection *counterpart = opposite(pair, side);
    size_t bits = pair->bits, row = NO_ROW;
    bool is_packed_alike =
        is_packed(side) && is_packed(counterpart) && side->word_bytes == counterpart->word_bytes;
    if ((bits != 166 && bits != 167) || side->encoding == TYPED_HEX || side->rows == 0 ||
        is_packed_alike)
        return true;
    if (bits == 166 && !find_bits(pair, side, 0, 1, &row))
        return false;
    return row != NO_ROW ||
           REFUSE(
               pair->feedback,
               "%s declares no length; if it has %zu MACCS keys, not the %zu of %s, every bit is "
               "off by one; pass %s if they agree",
               side->name, 166 + 167 - bits, bits, counterpart->name,
               OPTION_WITH("bits", bits == 166 ? "166" : "167"));
}

/* A side that declares no length gets the chosen length, if all its bits beyond that are zero. */
static bool check_padding(struct pair *pair, struct collection *side) {
    size_t row = NO_ROW;
    if (declared_bits(pair, side) || pair->bits == 8 * side->row_bytes)
        return true;
    if (!find_padding(pair, side, &row))
        return false;
    bool is_high = side == pair->database ? pair->database_high : pair->other_high;
    if (row != NO_ROW)
        return REFUSE(
            pair->feedback,
            "%s has %zu bits in a row, but row %zu of %s has a bit set beyond them, counting "
            "from the %s bit%s%s%s",
            SOURCE_OF_BITS(pair), pair->bits, row, side->name, is_high ? "high" : "low",
            is_packed(side) ? "; see " : "", is_packed(side) ? OPTION("bit-order") : "",
            advice_for_fpsim2(pair, side));
    if (pair->settings->bits || side->row_bytes == 0)
        return true;
    if (!check_maccs(pair, side))
        return false;
    send_note(pair->feedback, "%s: taken to have %zu bits in a row, as %s has", side->name,
              pair->bits, pair->source_of_bits);
    return true;
}

/* Layout */

static bool encode_side(struct pair *pair, struct collection *side) {
    if (side == pair->database)
        return side->is_resolved || encode(side, pair->database_high, pair->feedback);
    /* A hash is written from its high byte down, but these words start at their low byte. */
    size_t word_bytes = pair->database->word_bytes;
    if (side == pair->as_number && word_bytes > 1 && !pair->other_high &&
        !lay_out_rows(side, side->row_bytes, word_bytes, pair->feedback))
        return false;
    return encode(side, pair->other_high, pair->feedback);
}

static bool lay_out_other(struct pair *pair) {
    const struct collection *database = pair->database;
    struct collection *other = pair->other;
    other->bits = pair->bits;
    if (pair->other_high != pair->database_high && !reverse_bit_order(other, pair->feedback))
        return false;
    bool lies_right = reversed_bytes(pair) == 1 && other->row_bytes >= divide_up(database->bits, 8);
    return lies_right ||
           lay_out_rows(other, database->row_bytes, reversed_bytes(pair), pair->feedback);
}

bool match_types(const struct row_settings *settings, const struct collection *database,
                 const struct collection *other, struct feedback *feedback) {
    const char *ours = database->fingerprints.header.type,
               *theirs = other->fingerprints.header.type;
    if (!*ours || !*theirs || !strcmp(ours, theirs) || settings->ignores_type)
        return true;
    return REFUSE(feedback,
                  "%s has #type=%s, but %s has #type=%s; pass %s if their bits mean the same",
                  database->name, ours, other->name, theirs, OPTION("ignore-type"));
}

bool match_bits(const struct row_settings *settings, struct collection *database,
                struct collection *other, struct feedback *feedback) {
    struct pair pair = {settings, database, other ? other : database, feedback};
    bool is_matched = match_types(settings, database, pair.other, feedback) &&
                      for_both(&pair, read_binary_digits) && for_both(&pair, fit_hashes) &&
                      for_both(&pair, store_bit_strings) && choose_length(&pair) &&
                      for_both(&pair, check_length) && for_both(&pair, check_order) &&
                      choose_orders(&pair) && for_both(&pair, encode_side) && infer_order(&pair) &&
                      for_both(&pair, check_padding);
    if (!is_matched)
        return false;
    if (!database->is_resolved) {
        database->has_declared_length = database->bits || settings->bits;
        database->has_declared_order = settings->bit_order != ORDER_UNSAID;
        database->bits = pair.bits;
    }
    return !other || lay_out_other(&pair);
}
