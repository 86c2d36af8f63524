/* Infers the encoding of an array, packs it into bits, and rearranges packed rows. */
#include "encoding.h"

#include "conversions.h"

#include <math.h>
#include <stdlib.h>

/* Choosing an encoding */

static bool holds_integers(const struct array *array) {
    return array->type.kind == 'i' || array->type.kind == 'u';
}

/* Packed bits are set in a byte's high half as often as in its low half, but counts rarely reach
 * the high half. The margin of 16 makes a false alarm about as likely as 1 in 2^17. */
static bool looks_like_counts(const struct array *array) {
    size_t low = 0, high = 0;
    for (size_t i = 0; i < smaller(array->count, MIB); i++) {
        low += (((const uint8_t *)array->data)[i] & 0x0F) != 0;
        high += (((const uint8_t *)array->data)[i] & 0xF0) != 0;
    }
    return low > 16 + 4 * high;
}

/* Whether a side has the database's width and element type. Text has no type to compare. */
static bool is_like(const struct collection *database, const struct collection *side) {
    bool is_text_of_words =
        side->array.from_text && side->array.type.kind != 'f' && is_packed(database);
    return is_array(database) && database->width == side->width &&
           (same_type(database->array.type, side->array.type) || is_text_of_words);
}

/* A 1-D array is one row, unless it is a list of 64-bit hashes. */
static bool is_list_of_hashes(const struct row_settings *settings,
                              const struct collection *database, const struct collection *side) {
    const struct array *array = &side->array;
    if (array->shape.rank != 1 || !holds_integers(array) || array->type.bytes != 8 ||
        settings->bits > 64 || settings->word_bits % 64 != 0)
        return false;
    bool database_has_one_word = database && is_packed(database) && database->width == 1;
    if (side->encoding == UNDECIDED ? array->count > 0 && holds_only_bits(array) &&
                                          (!database_has_one_word || array->count == 64)
                                    : side->encoding != PACKED)
        return false;
    return !database || settings->bits || database->row_bytes == 8 ||
           (!is_array(database) && database->row_bytes < 8);
}

/* One square hash has the shape of a matrix, but its rows are too short for the database. */
static bool is_one_square(const struct collection *database, const struct collection *side) {
    size_t bits = database->bits ? database->bits : 8 * database->row_bytes;
    return side->rows == side->width && side->rows >= SMALLEST_SQUARE &&
           side->array.count == bits && !is_like(database, side) && holds_only_bits(&side->array);
}

static bool infer_encoding(const struct row_settings *settings, const char *option,
                           const struct collection *database, struct collection *side,
                           struct feedback *feedback) {
    const struct array *array = &side->array;
    bool is_bytes = same_type(array->type, UNSIGNED_TYPE(1));
    if (side->is_vector_file && !settings->has_metric)
        return REFUSE(feedback,
                      "%s: files of this format usually hold vectors; pass %s to search them as "
                      "such, or %s if their bytes are packed bits",
                      side->name, OPTION_WITH("metric", "l2, dot or cosine"),
                      OPTION_WITH(option, is_bytes ? "packed" : "packed or packed-128"));
    size_t non_bit = first_non_bit(array);
    side->encoding = non_bit == array->count && !(is_bytes && array->count == 0) ? BITS : PACKED;
    if (side->encoding == BITS || settings->word_bits)
        return true;
    if (!is_bytes)
        return REFUSE(
            feedback,
            "%s: holds %s that are not all 0/1 or all -1/+1 (%s is %.9g); say what they mean with "
            "%s: packed (each is a word of bits), packed-128 (int8 bytes minus 128, as "
            "sentence-transformers' \"binary\") or sign (a bit is set where a value is above "
            "0)%s%s",
            side->name, array->from_text ? "numbers" : type_of(side).text,
            place_phrase(array, non_bit).text, array_real(array, non_bit), OPTION(option),
            database ? "" : "; vectors need ",
            database ? "" : OPTION_WITH("metric", "cosine, dot or l2"));
    if (side->width > 1 && looks_like_counts(array))
        return REFUSE(
            feedback,
            "%s: has few values above 15, as counts do and packed bits do not; pass %s to "
            "search counts as vectors, %s to set a bit for each count above 0, or %s",
            side->name, OPTION_WITH("metric", "l2, dot or cosine"), OPTION_WITH(option, "sign"),
            OPTION_WITH(option, "packed"));
    return true;
}

/* Converts packed words to the size that the user gave. Text has no word size of its own. */
static bool size_words(unsigned word_bits, struct collection *side, struct feedback *feedback) {
    struct array *array = &side->array;
    if (!word_bits && array->from_text)
        return REFUSE(feedback,
                      "%s: is text, which does not say how many bits a packed word has; pass %s",
                      side->name, OPTION_WITH("word", "8, 16, 32 or 64"));
    if (!word_bits || (!holds_integers(array) && !array->from_text))
        return true;
    if (array->type.kind == 'f' || array->type.bytes != word_bits / 8) {
        uint8_t *words = allocate_items(array->count, word_bits / 8, feedback);
        if (!words || !as_words(array, 0, array->count, word_bits, words, feedback)) {
            free(words);
            return false;
        }
        replace_data(side, words);
    }
    array->type = UNSIGNED_TYPE(word_bits / 8);
    return true;
}

static bool check_encoding(const struct collection *side, const char *option,
                           struct feedback *feedback) {
    const struct array *array = &side->array;
    if (side->encoding == PACKED_128 && !same_type(array->type, SIGNED_TYPE(1)))
        return REFUSE(feedback, "%s: holds %s, but the encoding packed-128 is for int8; see %s",
                      side->name, type_of(side).text, OPTION(option));
    if (side->encoding == PACKED && !holds_integers(array))
        return REFUSE(feedback, "%s: holds %s, but the encoding packed is for integers; see %s",
                      side->name, type_of(side).text, OPTION(option));
    size_t non_bit = side->encoding == BITS ? first_non_bit(array) : array->count;
    if (non_bit < array->count)
        return REFUSE(feedback,
                      "%s: %s is %.9g, but the encoding bits takes all 0/1 or all -1/+1; see %s",
                      side->name, place_phrase(array, non_bit).text, array_real(array, non_bit),
                      OPTION(option));
    return true;
}

bool choose_encoding(const struct row_settings *settings, bool is_queries,
                     const struct collection *database, struct collection *side,
                     struct feedback *feedback) {
    const char *option = is_queries ? "query-encoding" : "encoding";
    enum encoding named = is_queries ? settings->query_encoding : settings->encoding;
    if (!is_array(side))
        return !named || REFUSE(feedback, "%s is for arrays of numbers, but %s is %s",
                                OPTION(option), side->name, encoding_name(side->encoding));
    if (database && named != PACKED && is_one_square(database, side)) {
        reshape_rows(side, 1, side->array.count);
        side->is_squares = true;
    }
    if (named)
        side->encoding = named;
    else if (!side->encoding && database && is_like(database, side))
        side->encoding = database->encoding;
    if (is_list_of_hashes(settings, database, side)) {
        reshape_rows(side, side->array.count, 1);
        side->encoding = PACKED;
    }
    bool is_inferred = side->encoding == UNDECIDED;
    if (is_inferred && !infer_encoding(settings, option, database, side, feedback))
        return false;
    if (side->encoding == PACKED && !size_words(settings->word_bits, side, feedback))
        return false;
    if (side->rows > 0 && !(is_inferred && side->encoding == BITS) &&
        !check_encoding(side, option, feedback))
        return false;

    side->word_bytes = is_packed(side) ? side->array.type.bytes : 1;
    side->bits = is_packed(side) ? 0 : side->width;
    side->row_bytes = is_packed(side) ? side->width * side->word_bytes : divide_up(side->bits, 8);
    if (!named && feedback->on_note)
        send_note(feedback, "%s: %s taken as %s, with %zu bits in a row", side->name,
                  type_of(side).text, encoding_name(side->encoding),
                  side->bits ? side->bits : 8 * side->row_bytes);
    return true;
}

/* Packing arrays */

static bool pack_signs(struct collection *side, struct feedback *feedback) {
    const struct array *array = &side->array;
    uint8_t *bytes = allocate_items(side->rows, side->row_bytes, feedback);
    if (!bytes)
        return false;
    for (size_t row = 0, index = 0; row < side->rows; row++) {
        for (size_t bit = 0; bit < side->width; bit++, index++) {
            double value = array_real(array, index);
            if (isnan(value)) {
                free(bytes);
                return REFUSE(feedback,
                              "%s: %s is NaN, which has no sign; replace it with 0 for a clear bit",
                              side->name, place_phrase(array, index).text);
            }
            bytes[row * side->row_bytes + bit / 8] |= (uint8_t)((value > 0) << bit % 8);
        }
    }
    replace_data(side, bytes);
    return true;
}

/* A word's bytes go in the order of its bits, whatever the host's byte order. */
static bool split_words(struct collection *side, struct feedback *feedback) {
    const struct array *array = &side->array;
    size_t size = side->word_bytes;
    uint64_t bias = side->encoding == PACKED_128 ? 128 : 0;
    uint8_t *bytes = allocate_items(array->count, size, feedback);
    if (!bytes)
        return false;
    for (size_t i = 0; i < array->count; i++) {
        uint64_t word = 0;
        array_integer(array, i, &word, &(bool){false});
        word += bias;
        for (size_t byte = 0; byte < size; byte++, word >>= 8)
            bytes[i * size + (side->high_bit_first ? size - 1 - byte : byte)] = (uint8_t)word;
    }
    replace_data(side, bytes);
    return true;
}

bool encode(struct collection *side, bool high_bit_first, struct feedback *feedback) {
    side->high_bit_first = high_bit_first;
    if (!is_array(side))
        return true;
    if (!is_packed(side))
        return pack_signs(side, feedback);
    bool words_lie_in_order =
        side->word_bytes == 1 || high_bit_first == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    side->data = side->array.data;
    return (side->encoding == PACKED && words_lie_in_order) || split_words(side, feedback);
}

/* Rearranging bytes */

static void take_bits(struct collection *side, uint8_t *bytes, size_t bits) {
    replace_data(side, bytes);
    side->bits = bits;
    side->width = side->row_bytes = divide_up(bits, 8);
}

bool reread_as_bit_strings(struct collection *side, struct feedback *feedback) {
    size_t bits = 2 * side->row_bytes, row_bytes = divide_up(bits, 8);
    uint8_t *bytes = allocate_items(side->rows, row_bytes, feedback);
    if (!bytes)
        return false;
    for (size_t row = 0; row < side->rows; row++) {
        for (size_t i = 0; i < side->row_bytes; i++) {
            unsigned pair = side->data[row * side->row_bytes + i];
            bytes[row * row_bytes + i / 4] |=
                (uint8_t)((pair >> 3 | (pair & 1)) << (6 - i % 4 * 2));
        }
    }
    take_bits(side, bytes, bits);
    side->encoding = BIT_STRINGS;
    side->radix = BINARY;
    side->high_bit_first = true;
    side->is_bare_hex = false;
    return true;
}

/* The eight bits of a row from bit `first` on, counted from the high bit of its first byte. Those
 * outside the row are zero. */
static uint8_t byte_from(const struct collection *side, size_t row, ptrdiff_t first) {
    const uint8_t *bytes = side->data + row * side->row_bytes;
    ptrdiff_t shift = first & 7, at = (first - shift) / 8;
    unsigned high = at >= 0 && (size_t)at < side->row_bytes ? bytes[at] : 0;
    unsigned low = at >= -1 && (size_t)(at + 1) < side->row_bytes ? bytes[at + 1] : 0;
    return (uint8_t)((high << 8 | low) >> (8 - shift));
}

bool hashes_fit(const struct collection *side, size_t bits) {
    for (size_t row = 0; row < side->rows; row++)
        for (ptrdiff_t end = (ptrdiff_t)side->bits - (ptrdiff_t)bits; end > 0; end -= 8)
            if (byte_from(side, row, end - 8))
                return false;
    return true;
}

bool resize_hashes(struct collection *side, size_t bits, struct feedback *feedback) {
    ptrdiff_t cut = (ptrdiff_t)side->bits - (ptrdiff_t)bits;
    if (cut == 0)
        return true;
    size_t row_bytes = divide_up(bits, 8);
    uint8_t *bytes = allocate_items(side->rows, row_bytes, feedback);
    if (!bytes)
        return false;
    for (size_t row = 0; row < side->rows; row++)
        for (size_t i = 0; i < row_bytes; i++)
            bytes[row * row_bytes + i] = byte_from(side, row, cut + 8 * (ptrdiff_t)i);
    take_bits(side, bytes, bits);
    return true;
}

bool reverse_bit_order(struct collection *side, struct feedback *feedback) {
    uint8_t mirrored[256] = {0};
    for (unsigned byte = 1; byte < 256; byte++)
        mirrored[byte] = (uint8_t)(mirrored[byte / 2] >> 1 | byte % 2 << 7);
    uint8_t *bytes = allocate_items(side->rows, side->row_bytes, feedback);
    if (!bytes)
        return false;
    for (size_t i = 0; i < side->rows * side->row_bytes; i++)
        bytes[i] = mirrored[side->data[i]];
    replace_data(side, bytes);
    side->high_bit_first = !side->high_bit_first;
    return true;
}

bool lay_out_rows(struct collection *side, size_t row_bytes, size_t reversed_bytes,
                  struct feedback *feedback) {
    uint8_t *bytes = allocate_items(side->rows, row_bytes, feedback);
    if (!bytes)
        return false;
    size_t kept = smaller(row_bytes, side->row_bytes);
    for (size_t row = 0; row < side->rows; row++)
        for (size_t i = 0; i < kept; i++)
            bytes[row * row_bytes + (i ^ (reversed_bytes - 1))] =
                side->data[row * side->row_bytes + i];
    replace_data(side, bytes);
    side->row_bytes = row_bytes;
    return true;
}
