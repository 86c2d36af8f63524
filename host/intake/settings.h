/* The user's settings, as typed values. The command fills these structs from its options, and
 * Python from its keywords. Zero always means unspecified.
 *
 * cffi reads this file when the package is built, so it holds only plain declarations. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <bitmill/search.h>

/* What the numbers or digits of a row mean. */
enum encoding {
    UNDECIDED,

    /* Of arrays; the user can choose among these four. */
    BITS,       /* each element is a bit */
    PACKED,     /* each element is a word of bits */
    PACKED_128, /* each element is a byte of bits, minus 128 */
    SIGN,       /* a bit is set where an element is above 0 */

    /* Of text. */
    FPS,         /* bytes in hex, each with its low bit first */
    HASHES,      /* each row is one number, from its high bit down */
    BIT_STRINGS, /* each binary digit is a bit */
    TYPED_HEX,   /* a query on the command line, in the form of FPS */

    VECTORS /* the numbers are a vector's values */
};

enum bit_order {
    ORDER_UNSAID,
    LOW_BIT_FIRST,
    HIGH_BIT_FIRST
};

enum digits {
    DIGITS_UNSAID,
    DIGITS_HEX,
    DIGITS_DECIMAL,
    DIGITS_BINARY
};

/* How a file is read. */
struct file_settings {
    const char *array;                        /* a name in an archive */
    const char *column, *columns, *id_column; /* of a table, as in table.h */
    bool has_file_of_ids; /* then `id_column` is a column of that file, and not of the database */
    enum digits digits;
    char decimal_mark; /* '.' or ',' */
    bool has_header, has_no_header;
    size_t typed_digits; /* the length of a typed query, which `digits` may be meant for */
};

/* How rows are read and what they mean. */
struct row_settings {
    struct file_settings file;
    bool has_metric;
    bitmill_metric metric;
    bool has_radius; /* vectors are then compared by l2, not by cosine */
    size_t code_bits;
    enum encoding encoding, query_encoding;
    size_t bits;        /* in a row, without its padding */
    unsigned word_bits; /* in each element of a packed row: 8, 16, 32 or 64 */
    enum bit_order bit_order;
    bool ignores_type; /* allows comparing fingerprints of different #type */
};

/* A cutoff or a weight: either exact text, such as "0.7" or "2/3", or else a float. */
struct given_number {
    bool is_given;
    const char *text;
    double value;
    double epsilon; /* of the type that the float had, such as DBL_EPSILON */
};

/* Which rows are hits. */
struct criteria_settings {
    bool has_metric;
    bitmill_metric metric;
    size_t k, candidates;
    struct given_number radius, threshold, alpha, beta;
    bool is_exclusive;
};

/* What a database contributes to the criteria. */
struct scoring {
    bitmill_metric metric; /* the default, unless the settings imply another */
    bool holds_signs;      /* the rows are signs of floats, so a threshold is not a cosine */
};

/* The criteria in the form that the library takes. `args` points to `float_cutoff`, so the struct
 * must not be moved or copied. */
struct criteria {
    bitmill_search_args args;
    float float_cutoff;
};

#endif
