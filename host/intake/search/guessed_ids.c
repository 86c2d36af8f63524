/* Refuses guessed ids that could make one change delete other rows. */
#include "guessed_ids.h"

#include <stdlib.h>
#include <string.h>

static bool has_guessed_ids(const struct collection *file) {
    return file->guessed_id_column && file->ids;
}

static struct phrase option_to_confirm(const struct collection *file) {
    char number[24];
    snprintf(number, sizeof number, "%zu", file->guessed_id_column);
    return spell_option("id-column", number);
}

struct entry {
    const char *id;
    const struct collection *file;
};

static int compare_ids(const void *left, const void *right) {
    return strcmp(((const struct entry *)left)->id, ((const struct entry *)right)->id);
}

static bool check_unique(struct entry *entries, size_t count, struct feedback *feedback) {
    qsort(entries, count, sizeof *entries, compare_ids);
    for (size_t i = 1; i < count; i++) {
        const char *id = entries[i].id;
        const struct collection *file = entries[i - !has_guessed_ids(entries[i].file)].file;
        if (has_guessed_ids(file) && !strcmp(id, entries[i - 1].id))
            return REFUSE(feedback,
                          "%s: column %zu repeats '%s', so it may not hold the ids; pass %s if it "
                          "does, or else another column or %s",
                          file->name, file->guessed_id_column, excerpt_of(id, strlen(id)).text,
                          option_to_confirm(file).text, OPTION_WITH("id-column", "none"));
    }
    return true;
}

bool check_first_ids(const struct collection *files, size_t count, struct feedback *feedback) {
    size_t total = 0;
    bool has_guess = false;
    for (const struct collection *file = files; file < files + count; file++) {
        total += file->ids ? file->rows : 0;
        has_guess |= has_guessed_ids(file);
    }
    if (!has_guess)
        return true;
    struct entry *entries = allocate_items(total, sizeof *entries, feedback), *next = entries;
    if (!entries)
        return false;
    for (const struct collection *file = files; file < files + count; file++)
        for (size_t row = 0; file->ids && row < file->rows; row++)
            *next++ = (struct entry){file->ids[row], file};
    bool are_unique = check_unique(entries, total, feedback);
    free(entries);
    return are_unique;
}

bool check_added_ids(const struct collection *file, struct feedback *feedback) {
    return !has_guessed_ids(file) ||
           REFUSE(feedback,
                  "%s: column %zu may hold the ids, but a change to an index does not guess them; "
                  "pass %s if it does, or else another column or %s",
                  file->name, file->guessed_id_column, option_to_confirm(file).text,
                  OPTION_WITH("id-column", "none"));
}
