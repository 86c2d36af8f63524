/* The scans of a visit, in rounds. plan.h has their arithmetic. */
#ifndef SEARCH_ROUNDS_H
#define SEARCH_ROUNDS_H

#include "scanner.h"

void scan_tiles(struct scanner *scanner, const struct visit *visit);

#endif
