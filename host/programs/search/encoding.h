/* How an array's numbers become bits. */
#ifndef ENCODING_H
#define ENCODING_H

#include "collection.h"

/* Sets the encoding of an array, and with it the length that the array declares. For UNDECIDED it
 * is inferred. `option` is the one that would change it, for messages. */
void choose_encoding(struct collection *collection, enum encoding encoding, enum option_id option);

/* Gives the collection its `data`. Packed bytes stay where they are, so a mapped file is not
 * copied. `packed_high_first` is the order within packed elements. */
void encode(struct collection *collection, bool packed_high_first);

/* Mirrors each byte. */
void reverse_bit_order(struct collection *collection);

#endif
