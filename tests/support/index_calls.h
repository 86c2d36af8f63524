/* The calls on an index, in the shared context. Each takes its arguments after `struct_size`. */
#ifndef INDEX_CALLS_H
#define INDEX_CALLS_H

#include "on_device.h"

#define SIZED(type, ...) (&(type){sizeof(type), __VA_ARGS__})

#define CREATE(handle, ...)                                                                        \
    bitmill_index_create(context, SIZED(bitmill_index_args, __VA_ARGS__), handle, NULL, &outcome)
#define ADD(handle, index, ...)                                                                    \
    bitmill_index_add(context, index, SIZED(bitmill_rows, __VA_ARGS__), handle, NULL, &outcome)
#define FILTER(handle, ...)                                                                        \
    bitmill_filter_create(context, SIZED(bitmill_filter_args, __VA_ARGS__), handle, NULL, &outcome)
#define SEARCH(...) bitmill_search(context, SIZED(bitmill_search_args, __VA_ARGS__), NULL, &outcome)

/* These take a list and its length, such as NUMBERS(3, 1). */
#define REMOVE(handle, index, ...)                                                                 \
    bitmill_index_remove(context, index, __VA_ARGS__, handle, NULL, &outcome)
#define READ(output, index, ...)                                                                   \
    bitmill_index_read(context, index, __VA_ARGS__, output, NULL, &outcome)
#define NUMBERS(...) (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__}))

static inline bitmill_index_info info_of(const bitmill_index *index) {
    bitmill_index_info info = {sizeof info};
    assert_ok(bitmill_index_describe(index, &info, &outcome));
    return info;
}

#endif
