/* What a table's first lines show: its separator, where its rows start, and its header. */
#ifndef TABLE_LAYOUT_H
#define TABLE_LAYOUT_H

#include "cells.h"
#include "table.h"

struct layout {
    struct dialect dialect;
    const struct previewed_line *rows, *end; /* those of the preview */
    size_t width;                            /* of the first */

    struct text header;  /* the line or comment above the rows, if it may name the columns */
    size_t header_cells; /* 0 without one */
    bool is_header_comment;
};

/* There is at least one row, unless the input fails. */
bool find_layout(const struct preview *preview, const struct table_hints *hints,
                 struct layout *layout, struct input *input);

/* Says which lines above the rows were left out. */
void note_titles(const struct preview *preview, const struct layout *layout, struct input *input);

/* How many of a line's cells, from column `first` on, are 0, 1, 2, as pandas names columns. */
size_t count_numbered(struct text line, struct dialect dialect, size_t first);

#endif
