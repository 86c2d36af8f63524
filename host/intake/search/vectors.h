/* Arrays whose numbers are searched as numbers. What does not fit makes the call give up. */
#ifndef VECTORS_H
#define VECTORS_H

#include "collection.h"

struct element_type type_of_element(bitmill_element element);

/* Gives an array its `data`: where it lies if the library takes its type, and else as float32. */
void take_as_vectors(struct collection *collection, bitmill_metric metric);

void require_same_dimensions(const struct collection *leader, struct collection *other);

/* Brings rows to the element of the index that they are to join, if that loses nothing. */
void require_same_element(const struct collection *leader, struct collection *other);

/* Once the library has refused a value, this finds it again to name its file. It returns if the
 * collection has none. */
void blame_bad_value(const struct collection *collection, bitmill_metric metric);

#endif
