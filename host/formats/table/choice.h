/* The choice of columns while it is being made. digits.c has the steps that turn on digits. */
#ifndef TABLE_CHOICE_H
#define TABLE_CHOICE_H

#include "columns.h"
#include "profile.h"

struct choice {
    const struct layout *layout;
    const struct table_hints *hints;
    struct input *input;
    struct columns *columns;
    struct profile *profiles;
    size_t profiled;
    bool has_no_ids; /* as the user says */
};

/* The first cell of a column, for messages. */
static inline struct excerpt sample_of(const struct choice *choice, size_t column) {
    return excerpt_of_text(cell_at(choice->layout->rows->text, choice->layout->dialect, column));
}

static inline bool is_open(const struct choice *choice, size_t column) {
    return choice->columns->roles[column] == VALUES && column != choice->columns->hashes;
}

/* Those that return bool fail the input where the table could mean two things. */

/* Sets the column of hashes, if one stands out. */
bool find_hashes(struct choice *choice);

/* A lone column is hashes, which need their radix, or what a spreadsheet made of them: 1.44E+19. */
void take_lone_column(struct choice *choice);

/* One --digits serves the database and the queries, so it gives way where it cannot be meant. */
bool choose_radix(struct choice *choice);

/* Whole numbers in front, among columns of another kind, may be anything. */
bool doubt_first_column(const struct choice *choice);

#endif
