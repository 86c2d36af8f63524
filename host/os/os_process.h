/* The process's environment, its libraries, and what the system lets it use of the CPU. */
#ifndef OS_PROCESS_H
#define OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define OS_LIST_SEPARATOR ";" /* between the paths in a variable */
#else
#define OS_LIST_SEPARATOR ":"
#endif

uint64_t os_process_id(void);

/* An environment variable's value, or NULL if it is unset or empty. */
const char *setting(const char *variable);
void os_set_variable(const char *variable, const char *value);

/* It is never closed, since a driver may have started threads. NULL on failure. */
void *os_load_library(const char *name);

/* With a NULL library, it looks in those that are loaded, such as the OpenCL loader. */
void *os_find_function(void *library, const char *name);

/* Why one of those two has just failed. */
void os_describe_load_error(char *text, size_t room);

/* strtod with a decimal point, whatever locale the application has chosen. */
double os_parse_double(const char *text, char **end);

/* False on other CPUs. */
bool os_has_arm_crc(void);
bool os_has_arm_dot_product(void);

/* Whether the system can save AMX's tile registers. A process must ask for that before it uses
 * them: the second function returns 0, or else the errno. */
bool os_supports_amx(void);
int os_request_amx(void);

#endif
