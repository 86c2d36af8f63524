/* What the compiler is given for a variant: its source and its options. */
#include "basics.h"
#include "sources.h"
#include "variants.h"

#include <stdio.h>
#include <string.h>

const char *variant_source(const struct variant *variant) {
    const struct source *source = embedded_sources;
    while (source->path && strcmp(source->path, variant->source) != 0)
        source++;
    return source->text;
}

unsigned variant_flavor_count(const struct variant *variant) {
    unsigned count = variant->source ? 1 : 0;
    while (variant->flavors && variant->flavors[count])
        count++;
    return count;
}

void variant_options(const struct variant *variant, unsigned flavor, unsigned group,
                     unsigned compute_capability, char options[OPTIONS_BYTES]) {
    const struct geometry *geometry = &variant->geometry;
    const struct {
        const char *name;
        unsigned value;
    } settings[] = {
        {"-DBITMILL_PTX", variant->needs.ptx ? compute_capability : 0},
        {"-DBITMILL_NATIVE_DOT", variant->dot_products},
        {"-DBITMILL_DP4A", variant->dot_products && compute_capability >= FIRST_WITH_DP4A},
        {"-DBITMILL_GROUP_SIZE", group},
        {"-DAMX", variant->needs.amx},
        {"-DGROUP", group},
        {"-DVECTOR", geometry->vector},
        {"-DSTEPS", geometry->steps},
        {"-DTILE_M", geometry->tile_m},
        {"-DTILE_N", geometry->tile_n},
        {"-DTILE_K", geometry->tile_k},
        {"-DITEM_M", geometry->item_m},
        {"-DITEM_N", geometry->item_n},
    };
    snprintf(options, OPTIONS_BYTES, "-cl-std=CL1.2%s%s", variant->flavors ? " " : "",
             variant->flavors ? variant->flavors[flavor] : "");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        size_t used = strlen(options);
        if (settings[i].value)
            snprintf(options + used, OPTIONS_BYTES - used, " %s=%u", settings[i].name,
                     settings[i].value);
    }
}
