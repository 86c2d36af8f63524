#include "os_process.h"

#include "os_threads.h"
#include "shared.h"

#include <locale.h>

uint64_t os_process_id(void) {
    return GetCurrentProcessId();
}

const char *setting(const char *variable) {
    wchar_t name[128], value[OS_PATH_BYTES];
    DWORD length = to_wide(variable, name, COUNT_OF(name))
                       ? GetEnvironmentVariableW(name, value, COUNT_OF(value))
                       : 0;
    return length > 0 && length < COUNT_OF(value) ? interned_utf8(value) : NULL;
}

/* This sets both the C runtime's copy and the process's own. */
void os_set_variable(const char *variable, const char *value) {
    wchar_t name[128], wide[OS_PATH_BYTES];
    if (to_wide(variable, name, COUNT_OF(name)) && to_wide(value, wide, COUNT_OF(wide)))
        _wputenv_s(name, wide);
}

/* A name without a folder is never looked up in the current folder, which may hold untrusted files.
 * If the name has a folder, the library's dependencies are looked up there too. */
void *os_load_library(const char *name) {
    char absolute[2 * OS_PATH_BYTES];
    wchar_t wide[OS_PATH_BYTES];
    DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    if (os_base_name(name) != name) {
        os_absolute_path(name, absolute, sizeof absolute);
        name = absolute;
        places |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    }
    return to_wide(name, wide, COUNT_OF(wide)) ? LoadLibraryExW(wide, NULL, places) : NULL;
}

void *os_find_function(void *library, const char *name) {
    HMODULE module = library ? library : GetModuleHandleW(L"OpenCL.dll");
    return __extension__(void *) GetProcAddress(module, name);
}

void os_describe_load_error(char *text, size_t room) {
    DWORD code = GetLastError();
    wchar_t wide[256];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  code, 0, wide, COUNT_OF(wide), NULL);
    while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
        wide[--length] = L'\0';
    if (length == 0 || !to_utf8(wide, text, room))
        snprintf(text, room, "error %lu", code);
}

static _locale_t plain_locale;

static void create_plain_locale(void) {
    plain_locale = _create_locale(LC_ALL, "C");
}

double os_parse_double(const char *text, char **end) {
    static os_once_flag once = OS_ONCE_INIT;
    os_once(&once, create_plain_locale);
    return _strtod_l(text, end, plain_locale);
}

/* ---- The CPU. Only x86-64 is built for, and no driver for Windows can reach AMX ---- */

bool os_has_arm_crc(void) {
    return false;
}

bool os_has_arm_dot_product(void) {
    return false;
}

bool os_supports_amx(void) {
    return false;
}

int os_request_amx(void) {
    return ENOSYS;
}
