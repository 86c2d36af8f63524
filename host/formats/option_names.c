/* Spells options in messages as the command takes them. */
#include "option_names.h"

#include <stdio.h>

static struct phrase spell_for_the_command(const char *name, const char *value) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s%s%s", name[1] ? "--" : "-", name,
             value ? " " : "", value ? value : "");
    return phrase;
}

option_speller *spell_option = spell_for_the_command;
