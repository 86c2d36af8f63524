#include "table_options.h"

#include "face.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum radix radix_option(const struct options *options) {
    return (enum radix)choice_option(options, OPTION_DIGITS, radix_names, UNKNOWN_RADIX);
}

struct table_hints table_hints_for(const struct options *options, enum table_use use) {
    int mark = choice_option(options, OPTION_DECIMAL, (const char *[]){"point", "comma", NULL}, 2);
    int header = choice_option(options, OPTION_HEADER, (const char *[]){"yes", "no", NULL}, -1);
    const char *query = options->values[OPTION_QUERY];
    return (struct table_hints){.decimal_mark = ".,"[mark],
                                .header = header < 0    ? HEADER_UNSAID
                                          : header == 0 ? HEADER_PRESENT
                                                        : HEADER_ABSENT,
                                .column = options->values[OPTION_COLUMN],
                                .id_column = options->values[OPTION_ID_COLUMN],
                                .has_radix = is_set(options, OPTION_DIGITS),
                                .radix = radix_option(options),
                                .has_encoding = is_set(options, OPTION_ENCODING) ||
                                                is_set(options, OPTION_QUERY_ENCODING),
                                .typed_digits = query ? strlen(query) : 0,
                                .use = use};
}

struct hashes typed_hashes(const struct options *options, const char *name,
                           const char *const *texts, size_t count) {
    struct hashes hashes = {.radix = radix_option(options), .may_lack_zeros = true};
    struct input typed = {.name = name};
    for (size_t i = 0; i < count && input_ok(&typed); i++)
        hashes_add(&hashes, (struct text){texts[i], texts[i] + strlen(texts[i])}, &typed, 0);
    if (!input_ok(&typed) || !hashes_finish(&hashes, &typed)) {
        free(hashes.rows.bytes);
        quit(EXIT_USAGE, "%s", typed.diagnosis.error);
    }
    return hashes;
}
