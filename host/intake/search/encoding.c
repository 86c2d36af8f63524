#include "encoding.h"

#include "conversions.h"
#include "face.h"

#include <math.h>

/* The first element that keeps the array from being all 0/1 or all -1/+1, or its count. */
static size_t first_that_is_no_bit(const struct array *array) {
    bool zeros = false, minus_ones = false;
    for (size_t i = 0; array->type.kind != 'b' && i < array->count; i++) {
        double value = array_real(array, i);
        zeros |= value == 0;
        minus_ones |= value == -1;
        /* Put so that no branch depends on which bit it is. */
        if ((value - 1) * value * (value + 1) != 0 || zeros + minus_ones == 2)
            return i;
    }
    return array->count;
}

bool holds_only_bits(const struct array *array) {
    return first_that_is_no_bit(array) == array->count;
}

/* Packed bits fall in a byte's high half as often as in its low half. Counts hardly ever do. By
 * chance, 17 in a row fall low once in 2^17. */
static bool looks_like_counts(const struct array *array) {
    size_t low = 0, high = 0;
    for (size_t i = 0; i < smaller(array->count, MIB); i++) {
        low += (((const uint8_t *)array->data)[i] & 0x0F) != 0;
        high += (((const uint8_t *)array->data)[i] & 0xF0) != 0;
    }
    return low > 16 + 4 * high;
}

static enum encoding infer_encoding(const struct collection *collection, enum option_id option) {
    const struct array *array = &collection->array;
    bool bytes = same_type(array->type, UNSIGNED_TYPE(1));
    size_t odd = first_that_is_no_bit(array);
    if (odd == array->count && !(bytes && array->count == 0))
        return BITS;
    if (!bytes)
        quit(EXIT_USAGE,
             "%s: holds %s that are not all 0/1 or all -1/+1 (%s is %.9g); say what they mean with "
             "--%s: packed (each is a word of bits), packed-128 (int8 bytes minus 128, as "
             "sentence-transformers' \"binary\") or sign (a bit is set where a value is above 0)%s",
             array->name, type_phrase(array->type).text, place_phrase(array, odd).text,
             array_real(array, odd), option_name(option),
             option == OPTION_ENCODING ? "; vectors need --metric cosine, dot or l2" : "");
    if (collection->width > 1 && looks_like_counts(array))
        note(
            "warning: %s has few values above 15, as counts do and packed bits do not; if they are "
            "counts, pass --%s sign",
            array->name, option_name(option));
    return PACKED;
}

static void require_fit(const struct array *array, enum encoding encoding, enum option_id option) {
    if (encoding == PACKED_128 && !same_type(array->type, SIGNED_TYPE(1)))
        quit(EXIT_USAGE, "%s: holds %s, but the encoding packed-128 is for int8; see --%s",
             array->name, type_phrase(array->type).text, option_name(option));
    if (encoding == PACKED && array->type.kind != 'i' && array->type.kind != 'u')
        quit(EXIT_USAGE, "%s: holds %s, but the encoding packed is for integers; see --%s",
             array->name, type_phrase(array->type).text, option_name(option));
    size_t odd = encoding == BITS ? first_that_is_no_bit(array) : array->count;
    if (odd < array->count)
        quit(EXIT_USAGE,
             "%s: %s is %.9g, but the encoding bits takes all 0/1 or all -1/+1; see --%s",
             array->name, place_phrase(array, odd).text, array_real(array, odd),
             option_name(option));
}

void choose_encoding(struct collection *collection, enum encoding encoding, enum option_id option) {
    if (encoding == UNDECIDED)
        encoding = infer_encoding(collection, option);
    else if (collection->rows > 0)
        require_fit(&collection->array, encoding, option);
    collection->encoding = encoding;
    if (is_packed(collection)) {
        collection->word_bytes = collection->array.type.bytes;
        collection->row_bytes = collection->width * collection->word_bytes;
    } else {
        collection->bits = collection->width;
        collection->row_bytes = divide_up(collection->width, 8);
    }
}

static uint8_t *pack_signs(const struct collection *collection) {
    const struct array *array = &collection->array;
    uint8_t *bytes = memory_for(collection->rows, collection->row_bytes);
    size_t not_numbers = 0;
    for (size_t row = 0; row < collection->rows; row++) {
        uint8_t *to = bytes + row * collection->row_bytes;
        for (size_t bit = 0; bit < collection->width; bit++) {
            double value = array_real(array, row * collection->width + bit);
            to[bit / 8] |= (uint8_t)((value > 0) << bit % 8);
            not_numbers += isnan(value) != 0;
        }
    }
    if (not_numbers)
        note("warning: %s holds NaN in %zu places, whose bits are left clear", array->name,
             not_numbers);
    return bytes;
}

/* A word's bytes go in the order of its bits, whatever the host's byte order. */
static uint8_t *split_words(const struct collection *collection, bool high_first) {
    const struct array *array = &collection->array;
    size_t size = collection->word_bytes;
    uint64_t bias = collection->encoding == PACKED_128 ? 128 : 0;
    uint8_t *bytes = memory_for(array->count, size);
    for (size_t i = 0; i < array->count; i++) {
        uint64_t word = 0;
        array_integer(array, i, &word, &(bool){false});
        word += bias;
        for (size_t byte = 0; byte < size; byte++, word >>= 8)
            bytes[i * size + (high_first ? size - 1 - byte : byte)] = (uint8_t)word;
    }
    return bytes;
}

void encode(struct collection *collection, bool packed_high_first) {
    if (!is_array(collection))
        return;
    collection->high_bit_first = is_packed(collection) && packed_high_first;
    bool words_lie_in_order = collection->word_bytes == 1 ||
                              packed_high_first == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (collection->encoding == PACKED && words_lie_in_order)
        collection->data = collection->array.data;
    else if (is_packed(collection))
        replace_data(collection, split_words(collection, packed_high_first));
    else
        replace_data(collection, pack_signs(collection));
}

void reverse_bit_order(struct collection *collection) {
    uint8_t mirrored[256] = {0};
    for (unsigned byte = 1; byte < 256; byte++)
        mirrored[byte] = (uint8_t)(mirrored[byte / 2] >> 1 | byte % 2 << 7);
    uint8_t *bytes = memory_for(collection->rows, collection->row_bytes);
    for (size_t i = 0; i < collection->rows * collection->row_bytes; i++)
        bytes[i] = mirrored[collection->data[i]];
    replace_data(collection, bytes);
    collection->high_bit_first = !collection->high_bit_first;
}

void lay_out_rows(struct collection *collection, size_t row_bytes, size_t reversed_bytes) {
    uint8_t *bytes = memory_for(collection->rows, row_bytes);
    size_t kept = smaller(row_bytes, collection->row_bytes);
    for (size_t row = 0; row < collection->rows; row++) {
        const uint8_t *from = collection->data + row * collection->row_bytes;
        for (size_t i = 0; i < kept; i++)
            bytes[row * row_bytes + (i ^ (reversed_bytes - 1))] = from[i];
    }
    replace_data(collection, bytes);
    collection->row_bytes = row_bytes;
}
