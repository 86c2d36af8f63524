/* What the host must know of vectors before a device sees them. None of it needs a device. */
#ifndef SEARCH_VECTORS_SURVEY_H
#define SEARCH_VECTORS_SURVEY_H

#include "elements.h"

/* Refuses the first NaN, infinity or value that could overflow a score, by its row and column. The
 * message calls the vectors `name`. */
bool admit_vectors(struct job *job, struct host_vectors vectors, const char *name);

/* Writes each vector's scale. */
void find_scales(const struct host_vectors *vectors, struct scale *scales);

/* Whether some element is so small that a score could pass through a subnormal number. */
bool has_tiny_elements(const struct host_vectors *vectors);

/* A point amid the vectors, from which their codes are measured. Any would do for exact search, but
 * the nearer it is, the fewer rows need their true score. */
bool find_centre(const struct host_vectors *vectors, float *centre, bitmill_error *error);

#endif
