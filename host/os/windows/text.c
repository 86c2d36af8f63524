/* Conversions between UTF-8 and UTF-16, error numbers, and the string functions of os_libc.h. */
#include "shared.h"

static int errno_for(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_DELETE_PENDING:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_PIPE_BUSY:
        return EBUSY;
    case ERROR_LOCK_VIOLATION:
        return EAGAIN;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILE_TOO_LARGE:
        return EFBIG;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    case ERROR_NOT_SUPPORTED:
    case ERROR_INVALID_FUNCTION:
        return ENOSYS;
    default:
        return EIO;
    }
}

bool windows_failed(void) {
    errno = errno_for(GetLastError());
    return false;
}

bool to_wide(const char *text, wchar_t *wide, size_t room) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, (int)room) ||
           windows_failed();
}

bool to_utf8(const wchar_t *wide, char *text, size_t room) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)room, NULL, NULL) ||
           windows_failed();
}

const char *interned_utf8(const wchar_t *wide) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static struct copy {
        struct copy *next;
        char text[];
    } * copies;
    size_t room = 3 * wcslen(wide) + 1;
    struct copy *made = malloc(sizeof *made + room);
    if (!made)
        return NULL;
    to_utf8(wide, made->text, room);
    AcquireSRWLockExclusive(&lock);
    struct copy *found = copies;
    while (found && strcmp(found->text, made->text) != 0)
        found = found->next;
    if (found) {
        free(made);
    } else {
        made->next = copies;
        found = copies = made;
    }
    ReleaseSRWLockExclusive(&lock);
    return found->text;
}

void *os_memmem(const void *data, size_t bytes, const void *wanted, size_t wanted_bytes) {
    for (size_t at = 0; at + wanted_bytes <= bytes; at++)
        if (!memcmp((const char *)data + at, wanted, wanted_bytes))
            return (char *)data + at;
    return NULL;
}

char *os_stpcpy(char *to, const char *from) {
    size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

char *os_strcasestr(const char *text, const char *wanted) {
    for (size_t length = strlen(wanted); strncasecmp(text, wanted, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *os_strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *os_strsep(char **rest, const char *separators) {
    char *item = *rest, *end = item ? strpbrk(item, separators) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return item;
}
