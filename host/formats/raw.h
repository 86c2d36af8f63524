/* Files that hold nothing but their elements. */
#ifndef RAW_H
#define RAW_H

#include "array.h"
#include "input.h"

/* Unsigned words in the host's byte order, along one axis. */
bool raw_load_words(struct input *input, size_t word_bytes, struct array *array);

/* A matrix of bytes, in which each row of `bits` bits starts on a byte. */
bool raw_load_rows(struct input *input, size_t bits, struct array *array);

#endif
