/* Chooses the offset that keeps the precision of vectors far from the origin.
 *
 * The library scores in float32, where times such as 1.7e9 seconds are 128 apart. An l2 distance
 * does not depend on the origin, so a point near the data is first subtracted in float64. Rounding
 * is then relative to the data's spread. docs/operations.md states the rule. */
#ifndef OFFSET_H
#define OFFSET_H

#include "collection.h"

/* Sets the `offset` of rows that are still in their own type, unless they would gain nothing. */
bool choose_offset(struct collection *side, struct feedback *feedback);

#endif
