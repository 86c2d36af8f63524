/* Search as the library's other operations call it. */
#ifndef SEARCH_SEARCH_H
#define SEARCH_SEARCH_H

#include <bitmill/search.h>

/* bitmill_search, with a further choice for unique pairs that have no k and go to a callback alone.
 * With `in_any_order`, the queries may come in any order, and each lists its pairs with the rows
 * that have yet to come. That is faster, and needs no memory for the pairs. */
bitmill_status search_index(bitmill_context *context, const bitmill_search_args *args,
                            bool in_any_order, const bitmill_call *call, bitmill_error *error);

#endif
