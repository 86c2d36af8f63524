/* Brings a database and its queries to one length and one bit order. */
#ifndef AGREEMENT_H
#define AGREEMENT_H

#include "collection.h"

/* Encodes both and sets their `bits`, or ends the program with the reason why they cannot be
 * compared. For all pairs, `queries` is `database`. */
void reconcile(const struct options *options, struct collection *database,
               struct collection *queries);

#endif
