/* Reports as JSON. docs/json.md lists the fields; none may go away or change its meaning. */
#ifndef JSON_H
#define JSON_H

#include "report.h"

#include <jansson.h>

#define SCHEMA 1

json_t *device_json(const bitmill_device_info *device);
void print_json(FILE *file, const json_t *document);
void print_report_json(FILE *file, const struct report *report);

#endif
