/* Rows that come as text: FPS, tables, and the values of --query. */
#ifndef TEXT_H
#define TEXT_H

#include "collection.h"

/* A file that does not call itself FPS is read as FPS if it has that form and no option asks for a
 * table. `collection` holds whatever must be freed, even after giving up. */
void read_text_rows(const struct options *options, struct input *input, bool is_fps,
                    struct collection *collection);

struct collection typed_collection(const struct options *options);

#endif
