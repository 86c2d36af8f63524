#ifndef SEARCH_CASES_H
#define SEARCH_CASES_H

#include "suite.h"

void list_search_cases(const struct case_request *request);

#endif
