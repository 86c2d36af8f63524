/* Parses integers and floats, independently of the locale. */
#include "number.h"

#include "os_process.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool parse_integer(const char *text, uint64_t *bits, bool *negative) {
    *negative = *text == '-';
    text += *text == '-' || *text == '+';
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix == 'o' ? 8 : 10;
    text += base == 10 ? 0 : 2;
    if (!*text || text[strspn(text, "0123456789abcdefABCDEF")])
        return false;
    char *end = NULL;
    errno = 0;
    uint64_t magnitude = strtoull(text, &end, base);
    *negative &= magnitude != 0;
    *bits = *negative ? 0 - magnitude : magnitude;
    return !errno && !*end && (!*negative || magnitude <= (uint64_t)1 << 63);
}

bool parse_real(const char *text, double *value) {
    char *end = NULL;
    errno = 0;
    *value = os_parse_double(text, &end);
    bool overflows = errno && isinf(*value);
    return end != text && !*end && !isspace((unsigned char)*text) && !overflows;
}
