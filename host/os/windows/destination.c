#include "os_destination.h"

#include "shared.h"

/* ---- Streams ---- */

bool is_stream(const char *path) {
    struct wide_path wide;
    return descriptor_in_path(path) >= 0 || (widen_path(path, &wide) && is_device_path(&wide));
}

/* Windows shells pass on only the three standard descriptors. */
bool names_missing_descriptor(const char *path) {
    return descriptor_in_path(path) > OS_STANDARD_ERROR;
}

int open_stream(const char *path) {
    struct wide_path wide;
    if (descriptor_in_path(path) >= 0)
        return os_duplicate(descriptor_in_path(path));
    return widen_path(path, &wide) ? descriptor_for(open_handle(&wide, GENERIC_WRITE, 0)) : -1;
}

bool send_spool(int spool, int to) {
    char piece[64 * KIB];
    for (size_t position = 0;; position += sizeof piece) {
        ptrdiff_t got = os_read_at(spool, piece, sizeof piece, position);
        if (got <= 0)
            return got == 0;
        if (!write_all(handle_of(to), piece, (size_t)got))
            return false;
    }
}

/* ---- Files ---- */

/* Sets the size first. That reserves the space, and fails before any byte changes if a program has
 * mapped the part that would be cut off. */
bool rewrite_file(int complete, const char *path) {
    struct os_status status;
    int file = os_status_of(complete, &status) ? os_open(path, OS_UPDATE) : -1;
    if (file < 0)
        return false;
    bool is_written = os_truncate(file, status.bytes) && send_spool(complete, file);
    return os_close(file) && is_written;
}

/* If a file exists at `path`, resolves symbolic links in `path`, and copies the file's access list
 * into `*security`. That stays NULL for a new file, and on a file system without access lists. */
static bool examine_old_file(struct wide_path *path, void **security) {
    HANDLE old = open_current(path, READ_CONTROL);
    if (!old)
        return errno == ENOENT;
    struct wide_path final;
    DWORD length = GetFinalPathNameByHandleW(old, final.text, OS_PATH_BYTES, 0), bytes = 0;
    if (length > 0 && length < OS_PATH_BYTES)
        *path = final;
    GetKernelObjectSecurity(old, DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
    *security = bytes ? malloc(bytes) : NULL;
    bool is_read =
        bytes == 0 || (*security && (GetKernelObjectSecurity(old, DACL_SECURITY_INFORMATION,
                                                             *security, bytes, &bytes) ||
                                     windows_failed()));
    CloseHandle(old);
    return is_read;
}

/* Windows deletes a marked file when its last handle closes, however the process ends. */
static bool mark_for_deletion(const struct new_file *file, bool deletes) {
    FILE_DISPOSITION_INFO mark = {deletes};
    return SetFileInformationByHandle(handle_of(file->descriptor), FileDispositionInfo, &mark,
                                      sizeof mark) ||
           windows_failed();
}

static bool create_in_same_folder(struct new_file *file, struct wide_path path, void *security) {
    wchar_t *name = wcsrchr(path.text, L'\\') + 1;
    *name = L'\0';
    file->folder = descriptor_for(open_handle(&path, FILE_READ_ATTRIBUTES, 0));
    if (file->folder < 0)
        return false;
    choose_random_name(file->temporary);
    to_wide(file->temporary, name, sizeof file->temporary);
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, security, FALSE};
    HANDLE handle = CreateFileW(path.text, GENERIC_READ | GENERIC_WRITE | DELETE, SHARE_ALL,
                                &attributes, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return windows_failed();
    file->descriptor = descriptor_for(handle);
    return file->descriptor >= 0 && mark_for_deletion(file, true);
}

bool new_file_create(struct new_file *file, const char *path) {
    *file = NO_NEW_FILE;
    file->keeps_group = true;
    struct wide_path wide;
    void *security = NULL;
    bool is_created = widen_path(path, &wide) && examine_old_file(&wide, &security) &&
                      to_utf8(wide.text, file->path, sizeof file->path) &&
                      create_in_same_folder(file, wide, security);
    free(security);
    return is_created;
}

bool new_file_rename(struct new_file *file) {
    struct wide_path wide;
    if (widen_path(file->path, &wide) && mark_for_deletion(file, false) &&
        replace_file(handle_of(file->descriptor), &wide))
        return true;
    int cause = errno;
    mark_for_deletion(file, true);
    errno = cause;
    return false;
}

/* A folder cannot be flushed. Flushing the file writes its entry in the folder too. */
bool new_file_flush_name(const struct new_file *file) {
    return os_flush(file->descriptor);
}

bool new_files_share_a_name(const struct new_file *a, const struct new_file *b) {
    wchar_t first[OS_PATH_BYTES], second[OS_PATH_BYTES];
    return to_wide(os_base_name(a->path), first, COUNT_OF(first)) &&
           to_wide(os_base_name(b->path), second, COUNT_OF(second)) &&
           CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL; /* ignoring case */
}

void new_file_close(struct new_file *file) {
    if (file->descriptor >= 0)
        os_close(file->descriptor);
    if (file->folder >= 0)
        os_close(file->folder);
    *file = NO_NEW_FILE;
}
