/* Converting paths, opening files, and replacing one file with another. */
#define _CRT_RAND_S
#include "shared.h"

#define LONG_PREFIX L"\\\\?\\"
#define DEVICE_PREFIX L"\\\\.\\"

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return !wcsncmp(text, start, wcslen(start));
}

bool is_device_path(const struct wide_path *path) {
    return starts_with(path->text, DEVICE_PREFIX);
}

static bool find_full_path(const char *path, wchar_t full[OS_PATH_BYTES]) {
    wchar_t given[OS_PATH_BYTES];
    if (!to_wide(path, given, COUNT_OF(given)))
        return false;
    DWORD length = GetFullPathNameW(given, OS_PATH_BYTES, full, NULL);
    if (length == 0 || length >= OS_PATH_BYTES)
        errno = length ? ENAMETOOLONG : ENOENT;
    return length > 0 && length < OS_PATH_BYTES;
}

bool widen_path(const char *path, struct wide_path *wide) {
    wchar_t full[OS_PATH_BYTES];
    if (!find_full_path(strcmp(path, "/dev/null") ? path : "NUL", full))
        return false;
    if (starts_with(full, LONG_PREFIX) || starts_with(full, DEVICE_PREFIX))
        wcscpy(wide->text, full);
    else if (starts_with(full, L"\\\\")) /* a server's share */
        wcscat(wcscpy(wide->text, LONG_PREFIX L"UNC"), full + 1);
    else
        wcscat(wcscpy(wide->text, LONG_PREFIX), full);
    return true;
}

const char *os_base_name(const char *path) {
    const char *name = *path && path[1] == ':' ? path + 2 : path;
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return name;
}

int descriptor_in_path(const char *path) {
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (!strcmp(path, standard[i]))
            return (int)i;
    int number = -1, length = 0;
    return sscanf(path, "/dev/fd/%5d%n", &number, &length) == 1 && !path[length] ? number : -1;
}

void os_absolute_path(const char *path, char *absolute, size_t room) {
    wchar_t full[OS_PATH_BYTES];
    if (descriptor_in_path(path) >= 0 || !find_full_path(path, full) ||
        !to_utf8(full, absolute, room))
        snprintf(absolute, room, "%s", path);
}

void choose_random_name(char name[32]) {
    unsigned high = 0, low = 0;
    rand_s(&high);
    rand_s(&low);
    snprintf(name, 32, ".bitmill-%08x%08x", high, low);
}

HANDLE open_handle(const struct wide_path *path, DWORD access, DWORD flags) {
    flags |= FILE_FLAG_BACKUP_SEMANTICS; /* which lets a folder be opened too */
    HANDLE file = CreateFileW(path->text, access, SHARE_ALL, NULL, OPEN_EXISTING, flags, NULL);
    if (file != INVALID_HANDLE_VALUE)
        return file;
    windows_failed();
    return NULL;
}

/* ---- Replacing a file ----
 *
 * On NTFS, Windows 10 can rename a file over one that is open, in one step. Other file systems and
 * Wine 8 cannot, and an index is always open when it is replaced: its writer holds its lock. But an
 * open file can be renamed, so there the two files are swapped in four steps:
 *
 *   1. the complete new file becomes PATH.bitmill-new
 *   2. PATH becomes PATH.bitmill-old
 *   3. PATH.bitmill-new becomes PATH
 *   4. PATH.bitmill-old is deleted
 *
 * PATH is missing only between steps 2 and 3, and only then do both other names exist. Whoever
 * finds that state takes step 3. So a reader never misses the file, and a crash never loses it. */

enum {
    RENAME_REPLACES = 1,   /* FILE_RENAME_FLAG_REPLACE_IF_EXISTS */
    RENAME_EVEN_OPEN = 2,  /* FILE_RENAME_FLAG_POSIX_SEMANTICS */
    RENAME_WITH_FLAGS = 22 /* FileRenameInfoEx, which older headers lack */
};

static bool rename_handle(HANDLE file, const struct wide_path *to, DWORD flags) {
    struct { /* FILE_RENAME_INFO */
        DWORD flags;
        HANDLE folder;
        DWORD name_bytes;
        struct wide_path name;
    } request = {flags, NULL, (DWORD)(wcslen(to->text) * sizeof(wchar_t)), *to};
    FILE_INFO_BY_HANDLE_CLASS kind =
        flags & RENAME_EVEN_OPEN ? (FILE_INFO_BY_HANDLE_CLASS)RENAME_WITH_FLAGS : FileRenameInfo;
    return SetFileInformationByHandle(file, kind, &request, sizeof request) || windows_failed();
}

static bool rename_path(const struct wide_path *from, const struct wide_path *to) {
    HANDLE file = open_handle(from, DELETE, 0);
    bool is_renamed = file && rename_handle(file, to, 0);
    if (file)
        CloseHandle(file);
    return is_renamed;
}

/* Deletes a file. An open file keeps its name until it is closed, so the file is first renamed to a
 * random name. */
static void discard(const struct wide_path *path) {
    char name[32];
    choose_random_name(name);
    struct wide_path aside = *path;
    to_wide(name, wcsrchr(aside.text, L'\\') + 1, sizeof name);
    HANDLE file =
        rename_path(path, &aside) ? open_handle(&aside, DELETE, FILE_FLAG_DELETE_ON_CLOSE) : NULL;
    if (file)
        CloseHandle(file);
}

struct swap {
    struct wide_path new, old;
};

static struct swap swap_for(const struct wide_path *path) {
    struct swap swap = {*path, *path};
    wcscat(swap.new.text, L".bitmill-new");
    wcscat(swap.old.text, L".bitmill-old");
    return swap;
}

static bool exists(const struct wide_path *path) {
    return GetFileAttributesW(path->text) != INVALID_FILE_ATTRIBUTES;
}

static bool swap_files(HANDLE file, const struct wide_path *path) {
    struct swap swap = swap_for(path);
    discard(&swap.old); /* a killed writer may have left one */
    if (!rename_handle(file, &swap.new, RENAME_REPLACES) || !rename_path(path, &swap.old))
        return false;
    bool is_swapped = rename_handle(file, path, 0) || !exists(&swap.new);
    int cause = errno;
    if (is_swapped)
        discard(&swap.old);
    else
        rename_path(&swap.old, path);
    errno = cause;
    return is_swapped;
}

/* A virus scanner may hold a file for a moment without sharing it, hence several attempts. */
bool replace_file(HANDLE file, const struct wide_path *path) {
    for (unsigned milliseconds = 4;; milliseconds *= 2) {
        if (rename_handle(file, path, RENAME_REPLACES | RENAME_EVEN_OPEN) ||
            rename_handle(file, path, RENAME_REPLACES) ||
            ((errno == EACCES || errno == EBUSY) && swap_files(file, path)))
            return true;
        if (errno != EBUSY || milliseconds > 512)
            return false;
        Sleep(milliseconds);
    }
}

/* Completes any swap that is in progress or was interrupted. The writer may have just completed the
 * swap itself, so the path is opened again in either case. */
HANDLE open_current(const struct wide_path *path, DWORD access) {
    HANDLE file = open_handle(path, access, 0);
    for (unsigned attempt = 0; !file && errno == ENOENT && attempt < 3; attempt++) {
        struct swap swap = swap_for(path);
        if (exists(&swap.old) && rename_path(&swap.new, path))
            discard(&swap.old);
        file = open_handle(path, access, 0);
    }
    return file;
}
