/* Parses the values of options and operands. These functions exit on a bad value. */
#ifndef VALUES_H
#define VALUES_H

#include "options.h"

#include <bitmill/igemm.h>
#include <bitmill/popcount.h>
#include <bitmill/sgemm.h>

const char *required_option(const struct options *options, enum option_id id);

/* Returns the option's value, or NULL if it is not set. Exits if the option is repeated. */
const char *sole_value(const struct options *options, enum option_id id);

/* Refuses `id` if it is set: "--NAME `why`". */
void forbid_option(const struct options *options, enum option_id id, const char *why);

uint64_t integer_option(const struct options *options, enum option_id id, uint64_t least,
                        uint64_t most, uint64_t fallback);
float real_option(const struct options *options, enum option_id id, float fallback);

/* The position of the value in `choices`, which ends in NULL. */
int choice_option(const struct options *options, enum option_id id, const char *const *choices,
                  int fallback);

/* --word, as 32 or 64. */
unsigned word_option(const struct options *options, unsigned fallback);

/* --word, as 8, 16, 32 or 64. */
unsigned any_word_option(const struct options *options, unsigned fallback);

/* --word, for values that hold fields of this width. The default is the smallest that fits. */
unsigned value_bits_option(const struct options *options, unsigned width);

bitmill_bit_op op_option(const struct options *options);

/* The type that `text`, a value of the option, names. */
bitmill_int_type int_type_named(enum option_id id, const char *text);

bitmill_math math_option(const struct options *options);

/* --bit-order: whether a byte's high bit comes first. */
bool high_bit_option(const struct options *options, bool fallback);

/* Bytes, with a unit such as MiB or GB. */
size_t size_option(const struct options *options, enum option_id id, size_t fallback);

/* "5%" or "5", as 0.05. */
double percent_option(const struct options *options, enum option_id id, double fallback);

struct number_list {
    size_t count, values[64];
};

/* Parses integers of at least `least`, split by any of `separators`. `rule` is for the error. */
struct number_list parse_list(enum option_id id, const char *text, const char *separators,
                              size_t least, const char *rule);

/* Whether an argument is meant as a number, even a malformed one, rather than as a file. */
bool is_typed_value(const char *text);

/* A word of `bits` bits. A negative value is in two's complement. */
uint64_t typed_word(const char *what, const char *text, unsigned bits);

/* Whether the operands are typed values. If not, there is at most one, which names a file. */
bool has_typed_operands(const struct options *options);

#endif
