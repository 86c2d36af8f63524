/* JSON Lines: an object on each line. The keys of the first are a table's columns. */
#ifndef JSON_LINES_H
#define JSON_LINES_H

#include "lines.h"

bool is_json_lines(const struct preview *preview);

/* Opens `csv` as the same table in CSV: a header, and then a line for each line of `json`. Bad JSON
 * fails the input of `json`. Close `csv` even if this fails. */
bool json_lines_as_csv(struct lines *json, struct input *csv);

#endif
