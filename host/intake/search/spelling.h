/* Hashes meet rows of other kinds. A hash is a number, and it equals the row that prints as it
 * does:
 *
 *     the other side     the hash c83a is
 *     bits, sign         1 1 0 0 1 0 0 0 0 0 1 1 1 0 1 0
 *     packed uint8       0xc8, 0x3a
 *     packed uint16      0xc83a
 *     FPS                the line c83a
 *
 * So hashes take on the other side's length and form, and agreement.h does the rest. */
#ifndef SPELLING_H
#define SPELLING_H

#include "collection.h"

/* The collection takes over their rows. */
void adopt_hashes(struct collection *collection, const struct hashes *hashes);

/* Makes a 1-D array of 64-bit words a row for each, where one long row cannot be meant. Without
 * queries, `queries` is `database`. */
void split_hash_lists(const struct options *options, struct collection *database,
                      struct collection *queries);

/* The same for one side. `encoding` is the option for it. */
void split_hash_list(const struct options *options, enum option_id encoding,
                     const struct collection *other, struct collection *side);

/* Once the encodings of arrays are settled. */
void match_spellings(const struct options *options, struct collection *database,
                     struct collection *queries);

/* The same for a leader that cannot change. */
void conform_spelling(const struct options *options, const struct collection *leader,
                      struct collection *other);

#endif
