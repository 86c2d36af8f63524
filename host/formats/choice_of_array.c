/* Matches the names of an archive's arrays against the requested name. */
#include "choice_of_array.h"

#include "option_names.h"

#include <string.h>

/* Adds a name to the list for messages. It is never truncated, since the user must type it. */
static void list_name(struct choice_of_array *choice, const char *name, size_t length) {
    size_t used = strlen(choice->list);
    if (used + length + sizeof ", ''" > sizeof choice->list)
        return;
    char *added = choice->list + used;
    snprintf(added, sizeof choice->list - used, "%s'%.*s'", used ? ", " : "", (int)length, name);
    for (; *added; added++)
        if ((unsigned char)*added < ' ' || *added == '\x7F')
            *added = '?';
    choice->listed++;
}

bool offer_array(struct choice_of_array *choice, const char *name, size_t length) {
    const char *wanted = choice->wanted;
    bool matches = !wanted || (strlen(wanted) == length && !memcmp(wanted, name, length));
    list_name(choice, name, length);
    choice->offered++;
    choice->matches += matches;
    return matches;
}

bool choice_is_clear(const struct choice_of_array *choice, struct input *input) {
    const char *more = choice->listed < choice->offered ? " and more" : "";
    if (choice->matches == 1)
        return true;
    if (choice->offered == 0)
        return input_fail(input, "holds no arrays");
    if (!choice->wanted)
        return input_fail(input, "holds %zu arrays; choose with %s among %s%s", choice->offered,
                          OPTION("array"), choice->list, more);
    struct excerpt wanted = excerpt_of(choice->wanted, strlen(choice->wanted));
    if (choice->matches > 1)
        return input_fail(input, "holds %zu arrays named '%s'; save it again with one",
                          choice->matches, wanted.text);
    return input_fail(input, "has no array named '%s'; choose with %s among %s%s", wanted.text,
                      OPTION("array"), choice->list, more);
}
