/* Brings rows of bits to one length and one bit order, or gives up with the reason why
 * they cannot be compared. */
#ifndef AGREEMENT_H
#define AGREEMENT_H

#include "collection.h"

/* Encodes both and sets their `bits`. Without queries, `queries` is `database`. */
void reconcile_bits(const struct options *options, struct collection *database,
                    struct collection *queries);

/* The same for a leader that is settled and cannot change, as an index file is: `other` is read as
 * against the leader's source, and laid out as the leader is. `encoding` is the option for it. */
void conform_bits(const struct options *options, enum option_id encoding,
                  const struct collection *leader, struct collection *other);

/* Refuses a --bits that a settled database contradicts. */
void check_length_option(const struct options *options, const struct collection *database);

#endif
