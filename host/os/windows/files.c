#include "os_files.h"

#include "os_process.h"
#include "shared.h"

#include <fcntl.h>
#include <io.h>

/* One call takes less than 4 GiB, and far less on some network drives. */
#define MOST_BYTES_AT_ONCE (16 * MIB)

/* ---- Descriptors ---- */

static void ignore_invalid_parameter(const wchar_t *expression, const wchar_t *function,
                                     const wchar_t *file, unsigned line, uintptr_t reserved) {
    (void)expression, (void)function, (void)file, (void)line, (void)reserved;
}

/* The UCRT has this, but the headers of MinGW-w64 10 lack it. */
_CRTIMP _invalid_parameter_handler
_set_thread_local_invalid_parameter_handler(_invalid_parameter_handler handler);

/* By default, the C runtime ends the process if it is given a descriptor that is not open. */
HANDLE handle_of(int descriptor) {
    _invalid_parameter_handler before =
        _set_thread_local_invalid_parameter_handler(ignore_invalid_parameter);
    intptr_t handle = _get_osfhandle(descriptor);
    _set_thread_local_invalid_parameter_handler(before);
    return handle < 0 ? NULL : (HANDLE)handle;
}

int descriptor_for(HANDLE handle) {
    int descriptor = handle ? _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT) : -1;
    if (handle && descriptor < 0)
        CloseHandle(handle);
    return descriptor;
}

int os_duplicate(int descriptor) {
    HANDLE process = GetCurrentProcess(), copy = NULL;
    if (!DuplicateHandle(process, handle_of(descriptor), process, &copy, 0, FALSE,
                         DUPLICATE_SAME_ACCESS))
        windows_failed();
    return descriptor_for(copy);
}

int os_open(const char *path, enum os_access access) {
    struct wide_path wide;
    if (descriptor_in_path(path) >= 0)
        return os_duplicate(descriptor_in_path(path));
    DWORD rights = GENERIC_READ | (access == OS_UPDATE ? GENERIC_WRITE : 0);
    return widen_path(path, &wide) ? descriptor_for(open_current(&wide, rights)) : -1;
}

bool os_close(int descriptor) {
    return _close(descriptor) == 0;
}

FILE *os_writing_stream(int descriptor) {
    int own = os_duplicate(descriptor);
    FILE *stream = own < 0 ? NULL : _fdopen(own, "wb");
    if (!stream && own >= 0)
        _close(own);
    return stream;
}

/* ---- File status ---- */

static uint64_t joined(DWORD high, DWORD low) {
    return (uint64_t)high << 32 | low;
}

/* Pipes and devices have no identity, so each handle counts as a file of its own. */
static struct os_status status_of_stream(bool is_pipe, HANDLE handle) {
    return (struct os_status){.kind = is_pipe ? OS_OTHER_KIND : OS_CHARACTER_DEVICE,
                              .volume = UINT64_MAX,
                              .number = (uintptr_t)handle};
}

static bool status_of_handle(HANDLE handle, struct os_status *status) {
    const uint64_t ticks_before_1970 = 116444736000000000, nanoseconds_per_tick = 100;
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR) {
        *status = status_of_stream(type == FILE_TYPE_PIPE, handle);
        return true;
    }
    BY_HANDLE_FILE_INFORMATION file;
    if (!GetFileInformationByHandle(handle, &file))
        return windows_failed();
    uint64_t ticks =
        joined(file.ftLastWriteTime.dwHighDateTime, file.ftLastWriteTime.dwLowDateTime);
    *status = (struct os_status){
        .kind = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_FOLDER : OS_REGULAR,
        .volume = file.dwVolumeSerialNumber,
        .number = joined(file.nFileIndexHigh, file.nFileIndexLow),
        .bytes = joined(file.nFileSizeHigh, file.nFileSizeLow),
        .modified = (ticks - ticks_before_1970) * nanoseconds_per_tick,
        .links = file.nNumberOfLinks};
    return true;
}

bool os_status_of(int descriptor, struct os_status *status) {
    return status_of_handle(handle_of(descriptor), status);
}

bool os_status_at(const char *path, struct os_status *status) {
    struct wide_path wide;
    if (descriptor_in_path(path) >= 0)
        return os_status_of(descriptor_in_path(path), status);
    if (!widen_path(path, &wide))
        return false;
    if (is_device_path(&wide)) { /* opening a named pipe would use up its connection */
        *status = status_of_stream(!_wcsnicmp(wide.text + 4, L"pipe\\", 5), NULL);
        return true;
    }
    HANDLE file = open_current(&wide, FILE_READ_ATTRIBUTES);
    bool is_known = file && status_of_handle(file, status);
    if (file)
        CloseHandle(file);
    return is_known;
}

bool os_exists(const char *path) {
    return os_status_at(path, &(struct os_status){0});
}

bool os_may_write(const char *path) {
    struct wide_path wide;
    HANDLE file = widen_path(path, &wide) ? open_current(&wide, GENERIC_WRITE) : NULL;
    return file && CloseHandle(file);
}

/* _isatty would say yes for NUL too. */
bool os_is_terminal(int descriptor) {
    return GetConsoleMode(handle_of(descriptor), &(DWORD){0});
}

/* ---- Reading and writing ---- */

static OVERLAPPED at_position(uint64_t position) {
    OVERLAPPED place = {0};
    place.Offset = (DWORD)position;
    place.OffsetHigh = (DWORD)(position >> 32);
    return place;
}

/* If `position` is NULL, read_pieces and write_pieces use the handle's own position. */
static ptrdiff_t read_pieces(HANDLE file, char *data, size_t bytes, const size_t *position) {
    size_t done = 0;
    while (done < bytes) {
        OVERLAPPED place = at_position(position ? *position + done : 0);
        DWORD piece = (DWORD)smaller(bytes - done, MOST_BYTES_AT_ONCE), got = 0;
        if (!ReadFile(file, data + done, piece, &got, position ? &place : NULL)) {
            if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE)
                break;
            windows_failed();
            struct os_status status;
            if (status_of_handle(file, &status) && status.kind == OS_FOLDER)
                errno = EISDIR;
            return -1;
        }
        /* An empty read is not the end of a pipe that is still open: the writer may have sent 0
         * bytes. */
        if (got == 0 && !PeekNamedPipe(file, NULL, 0, NULL, &(DWORD){0}, NULL))
            break;
        done += got;
    }
    return (ptrdiff_t)done;
}

static bool write_pieces(HANDLE file, const char *data, size_t bytes, const size_t *position) {
    for (size_t done = 0; done < bytes;) {
        OVERLAPPED place = at_position(position ? *position + done : 0);
        DWORD piece = (DWORD)smaller(bytes - done, MOST_BYTES_AT_ONCE), wrote = 0;
        if (!WriteFile(file, data + done, piece, &wrote, position ? &place : NULL))
            return windows_failed();
        done += wrote;
    }
    return true;
}

ptrdiff_t os_read(int descriptor, void *data, size_t bytes) {
    return read_pieces(handle_of(descriptor), data, bytes, NULL);
}

bool write_all(HANDLE file, const void *data, size_t bytes) {
    return write_pieces(file, data, bytes, NULL);
}

/* On Windows, reading or writing at a given position moves the handle's own position, so these two
 * functions restore it. Concurrent calls may leave that position anywhere, but each call still
 * transfers the right bytes. */
ptrdiff_t os_read_at(int descriptor, void *data, size_t bytes, size_t position) {
    int64_t before = os_position(descriptor);
    ptrdiff_t got = read_pieces(handle_of(descriptor), data, bytes, &position);
    return got >= 0 && os_seek(descriptor, (size_t)before) ? got : -1;
}

bool os_write_at(int descriptor, const void *data, size_t bytes, size_t position) {
    int64_t before = os_position(descriptor);
    return write_pieces(handle_of(descriptor), data, bytes, &position) &&
           os_seek(descriptor, (size_t)before);
}

int64_t os_position(int descriptor) {
    LARGE_INTEGER position = {.QuadPart = 0};
    bool is_known = SetFilePointerEx(handle_of(descriptor), position, &position, FILE_CURRENT) ||
                    windows_failed();
    return is_known ? position.QuadPart : -1;
}

bool os_seek(int descriptor, size_t position) {
    LARGE_INTEGER wanted = {.QuadPart = (int64_t)position};
    return SetFilePointerEx(handle_of(descriptor), wanted, NULL, FILE_BEGIN) || windows_failed();
}

bool os_truncate(int descriptor, size_t bytes) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (int64_t)bytes};
    return SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end) ||
           windows_failed();
}

/* ---- Durable writes and locks ---- */

bool os_flush(int descriptor) {
    return FlushFileBuffers(handle_of(descriptor)) || windows_failed();
}

bool os_write_back(int descriptor, size_t position, size_t bytes, bool waits) {
    (void)descriptor, (void)position, (void)bytes, (void)waits;
    return true;
}

/* Windows forbids others to read or write locked bytes, so the lock covers one byte beyond the end
 * of any file. */
#define LOCKED_BYTE ((uint64_t)1 << 62)

bool os_lock(int descriptor, enum os_lock_kind kind, bool waits) {
    OVERLAPPED place = at_position(LOCKED_BYTE);
    DWORD flags = (kind == OS_EXCLUSIVE_LOCK ? LOCKFILE_EXCLUSIVE_LOCK : 0) |
                  (waits ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    return LockFileEx(handle_of(descriptor), flags, 0, 1, 0, &place) || windows_failed();
}

void os_unlock(int descriptor) {
    OVERLAPPED place = at_position(LOCKED_BYTE);
    UnlockFileEx(handle_of(descriptor), 0, 1, 0, &place);
}

/* ---- Folders and temporary files ---- */

/* Errors for parent folders are ignored, because a drive or a share cannot be created, and may not
 * be visible. */
bool os_make_folder(const char *path) {
    struct wide_path wide;
    if (!widen_path(path, &wide))
        return false;
    for (wchar_t *at = wide.text; (at = wcschr(at + 1, L'\\'));) {
        *at = L'\0';
        CreateDirectoryW(wide.text, NULL);
        *at = L'\\';
    }
    return os_exists(path) || CreateDirectoryW(wide.text, NULL) ||
           GetLastError() == ERROR_ALREADY_EXISTS || windows_failed();
}

bool os_make_private_folder(const char *path) {
    return os_make_folder(path);
}

bool os_is_own_file(int descriptor) {
    (void)descriptor;
    return true;
}

bool os_remove(const char *path) {
    struct wide_path wide;
    return widen_path(path, &wide) && (DeleteFileW(wide.text) || windows_failed());
}

void os_visit_files(const char *folder, const char *ending,
                    void (*visit)(void *user, const char *path), void *user) {
    char path[OS_PATH_BYTES], name[3 * MAX_PATH];
    snprintf(path, sizeof path, "%s\\*%s", folder, ending);
    struct wide_path pattern;
    WIN32_FIND_DATAW found;
    HANDLE listing =
        widen_path(path, &pattern) ? FindFirstFileW(pattern.text, &found) : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        if (*found.cFileName == L'.' || !to_utf8(found.cFileName, name, sizeof name))
            continue;
        snprintf(path, sizeof path, "%s\\%s", folder, name);
        visit(user, path);
    } while (FindNextFileW(listing, &found));
    FindClose(listing);
}

bool os_free_bytes(const char *folder, size_t *bytes) {
    struct wide_path wide;
    ULARGE_INTEGER room;
    if (!widen_path(folder, &wide))
        return false;
    if (wide.text[wcslen(wide.text) - 1] != L'\\') /* a share's name needs a final backslash */
        wcscat(wide.text, L"\\");
    if (!GetDiskFreeSpaceExW(wide.text, &room, NULL, NULL))
        return windows_failed();
    *bytes = room.QuadPart;
    return true;
}

int os_predict_write_error(const char *folder, size_t bytes) {
    (void)folder, (void)bytes;
    return 0;
}

const char *os_temporary_folder(enum os_temporary_use use) {
    (void)use;
    wchar_t usual[MAX_PATH + 1];
    const char *folder = setting("TMPDIR");
    if (!folder && GetTempPathW(COUNT_OF(usual), usual))
        folder = interned_utf8(usual);
    return folder ? folder : ".";
}

int os_open_temporary(enum os_temporary_use use) {
    char path[OS_PATH_BYTES], name[32];
    choose_random_name(name);
    snprintf(path, sizeof path, "%s\\%s", os_temporary_folder(use), name);
    struct wide_path wide;
    if (!widen_path(path, &wide))
        return -1;
    HANDLE file = CreateFileW(wide.text, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_NEW,
                              FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
    return file != INVALID_HANDLE_VALUE || windows_failed() ? descriptor_for(file) : -1;
}

/* Windows has no streams in memory, but it keeps a small temporary file off the disk. */
void os_print_to_text(char *text, size_t room, void (*print)(FILE *stream, const void *user),
                      const void *user) {
    memset(text, 0, room);
    int file = os_open_temporary(OS_BRIEF);
    if (file < 0)
        return;
    FILE *stream = os_writing_stream(file);
    if (stream) {
        print(stream, user);
        fclose(stream);
        os_read_at(file, text, room - 1, 0);
    }
    os_close(file);
}
