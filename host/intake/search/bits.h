/* Gives two inputs of bits the same length and bit order, or says why they cannot be compared.
 *
 * Bits come in three forms. An array of `bits` or `sign`, a bit string and FPS all say which bit is
 * the first. Packed words and bare hex do not, so the user must, unless the other side is packed or
 * written in the same way. A hash is a number, and equals the row that has the same digits:
 *
 *     the other side     the hash c83a is
 *     bits, sign         1 1 0 0 1 0 0 0 0 0 1 1 1 0 1 0
 *     packed uint8       0xc8, 0x3a
 *     packed uint16      0xc83a
 *     FPS                the line c83a */
#ifndef BITS_H
#define BITS_H

#include "collection.h"

/* Encodes the database, unless it is already resolved. Then gives `other`, which may be NULL, the
 * database's layout. The encodings of both must have been chosen. */
bool match_bits(const struct row_settings *settings, struct collection *database,
                struct collection *other, struct feedback *feedback);

/* Refuses fingerprints of two different #type, unless the settings allow that. */
bool match_types(const struct row_settings *settings, const struct collection *database,
                 const struct collection *other, struct feedback *feedback);

#endif
