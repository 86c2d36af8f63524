/* Formats times, sizes and rates, and makes text safe to print. */
#include "text.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

/* At least three significant digits, and never an exponent. */
static struct phrase quantity(double value, const char *prefix, const char *unit) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s%s", value < 10 ? 2 : value < 100, value,
             prefix, unit);
    return phrase;
}

struct phrase format_seconds(double seconds) {
    return seconds >= 1                      ? quantity(seconds, "", "s")
           : seconds >= 1e-3                 ? quantity(seconds * 1e3, "m", "s")
           : seconds >= 1e-6 || seconds == 0 ? quantity(seconds * 1e6, "u", "s")
                                             : quantity(seconds * 1e9, "n", "s");
}

struct phrase format_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*g %s", value < 100 ? 3 : 4, value, units[unit]);
    return phrase;
}

const char *rate_prefix(double rate, double *scale) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    /* Up to four digits, since 3049 GB/s says more than 3.05 TB/s. */
    for (*scale = 1; rate >= 1e4 * *scale && prefix + 1 < COUNT_OF(prefixes); prefix++)
        *scale *= 1e3;
    if (prefix == 2 && rate >= 1e9) {
        *scale *= 1e3;
        prefix++;
    }
    return prefixes[prefix];
}

struct phrase format_rate(double rate, const char *unit) {
    double scale = 1;
    const char *prefix = rate_prefix(rate, &scale);
    return quantity(rate / scale, prefix, unit);
}

const char *device_kind(const bitmill_device_info *device) {
    return device->type == BITMILL_DEVICE_GPU   ? "GPU"
           : device->type == BITMILL_DEVICE_CPU ? "CPU"
                                                : "other";
}

void make_printable(char *text) {
    json_t *as_utf8 = json_string(text);
    /* XML allows neither U+FFFE nor U+FFFF. */
    bool keeps_unicode = as_utf8 && !strstr(text, "\xEF\xBF\xBE") && !strstr(text, "\xEF\xBF\xBF");
    json_decref(as_utf8);
    char *to = text;
    for (const unsigned char *at = (unsigned char *)text; *at; at++) {
        /* Terminals also treat U+0080 to U+009F as control characters. */
        bool is_wide_control = keeps_unicode && at[0] == 0xC2 && at[1] < 0xA0;
        bool is_shown = *at >= ' ' && *at != 127 && (*at < 127 || keeps_unicode);
        *to++ = (char)(is_shown && !is_wide_control ? *at : '?');
        at += is_wide_control;
    }
    *to = '\0';
}

void make_device_printable(bitmill_device_info *device) {
    make_printable(device->name);
    make_printable(device->vendor);
    make_printable(device->platform);
    make_printable(device->driver);
    make_printable(device->problem);
}
