/* Formats quantities and driver strings for display. */
#ifndef TEXT_H
#define TEXT_H

#include "array.h"

#include <bitmill/context.h>

struct phrase format_seconds(double seconds);
struct phrase format_bytes(uint64_t bytes);
struct phrase format_rate(double rate, const char *unit);

/* The SI prefix that suits a rate, and its value. */
const char *rate_prefix(double rate, double *scale);

const char *device_kind(const bitmill_device_info *device);

/* Replaces control characters with '?'. In text that is not UTF-8, also all non-ASCII bytes. */
void make_printable(char *text);
void make_device_printable(bitmill_device_info *device);

#endif
