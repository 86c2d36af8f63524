/* The text format of word2vec and fastText. The first line has the number of words and of
 * dimensions. Each other line ends in that many numbers, and the text before them is the word. */
#ifndef WORD_VECTORS_H
#define WORD_VECTORS_H

#include "table.h"

bool are_word_vectors(const struct preview *preview, enum table_use use);

/* No line may have been consumed yet. The words become the ids. */
void read_word_vectors(struct lines *lines, struct table *table);

#endif
