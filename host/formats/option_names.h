/* How a message names an option. The command and Python share the readers, but the command's user
 * types `--id-column none` where Python's types `id_column='none'`. A shared message therefore
 * never spells an option itself:
 *
 *     input_fail(input, "column 3 may hold ids; pass %s", OPTION_WITH("id-column", "3"));
 *
 * `name` is the command's long name for the option, without its dashes. */
#ifndef OPTION_NAMES_H
#define OPTION_NAMES_H

#include "array.h"

/* `value` is NULL to name the option alone. Otherwise it is a word, a number, or a placeholder in
 * capitals, such as "NAME". */
typedef struct phrase option_speller(const char *name, const char *value);

/* The command's spelling, unless another front end replaces it before it reads anything. */
extern option_speller *spell_option;

/* Each text lasts until the end of the statement. */
#define OPTION(name) (spell_option(name, NULL).text)
#define OPTION_WITH(name, value) (spell_option(name, value).text)

#endif
