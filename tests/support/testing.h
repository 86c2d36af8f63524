/* cmocka, and the assertions that the C tests share. */
#ifndef TESTING_H
#define TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "basics.h"

/* Defines a test that has no use for cmocka's state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* Bytes that depend only on the seed, for the caller to free. */
void *noise(size_t bytes, uint64_t seed);

#endif
