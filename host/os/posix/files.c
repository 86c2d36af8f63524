#include "os_files.h"

#include "basics.h"
#include "os_process.h"
#include "shared.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* macOS refuses to read or write 2 GiB in one call. */
#define MOST_BYTES_AT_ONCE GIB

/* ---- Paths ---- */

const char *os_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void os_absolute_path(const char *path, char *absolute, size_t room) {
    char folder[OS_PATH_BYTES] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        *folder = '\0';
    snprintf(absolute, room, "%s%s%s", folder, *folder ? "/" : "", path);
}

/* ---- File status ---- */

static bool convert_status(const struct stat *from, struct os_status *status) {
    *status = (struct os_status){.kind = S_ISREG(from->st_mode)   ? OS_REGULAR
                                         : S_ISDIR(from->st_mode) ? OS_FOLDER
                                         : S_ISCHR(from->st_mode) ? OS_CHARACTER_DEVICE
                                                                  : OS_OTHER_KIND,
                                 .volume = (uint64_t)from->st_dev,
                                 .number = from->st_ino,
                                 .bytes = (uint64_t)from->st_size,
                                 .modified = (uint64_t)from->st_mtim.tv_sec * 1000000000 +
                                             (uint64_t)from->st_mtim.tv_nsec,
                                 .links = from->st_nlink,
                                 .group = from->st_gid};
    return true;
}

bool os_status_of(int descriptor, struct os_status *status) {
    struct stat found;
    return fstat(descriptor, &found) == 0 && convert_status(&found, status);
}

bool os_status_at(const char *path, struct os_status *status) {
    struct stat found;
    return stat(path, &found) == 0 && convert_status(&found, status);
}

bool os_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool os_may_write(const char *path) {
    return access(path, W_OK) == 0;
}

bool os_is_terminal(int descriptor) {
    return isatty(descriptor);
}

/* ---- Reading and writing ---- */

int os_duplicate(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = os_duplicate(descriptor);
    close(descriptor);
    return moved;
}

int os_open(const char *path, enum os_access access) {
    int flags = (access == OS_UPDATE ? O_RDWR : O_RDONLY) | O_CLOEXEC;
    return above_standard_streams(
        open(path, access == OS_READ_STREAM ? flags : flags | O_NONBLOCK));
}

bool os_close(int descriptor) {
    return close(descriptor) == 0;
}

FILE *os_writing_stream(int descriptor) {
    int own = os_duplicate(descriptor);
    FILE *stream = own < 0 ? NULL : fdopen(own, "wb");
    if (!stream && own >= 0)
        close(own);
    return stream;
}

/* If `position` is NULL, reads from the descriptor's own position. */
static ptrdiff_t read_all(int descriptor, char *data, size_t bytes, const size_t *position) {
    size_t done = 0;
    while (done < bytes) {
        size_t piece = smaller(bytes - done, MOST_BYTES_AT_ONCE);
        ssize_t got = position ? pread(descriptor, data + done, piece, (off_t)(*position + done))
                               : read(descriptor, data + done, piece);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ptrdiff_t)done;
}

ptrdiff_t os_read(int descriptor, void *data, size_t bytes) {
    return read_all(descriptor, data, bytes, NULL);
}

ptrdiff_t os_read_at(int descriptor, void *data, size_t bytes, size_t position) {
    return read_all(descriptor, data, bytes, &position);
}

bool os_write_at(int descriptor, const void *data, size_t bytes, size_t position) {
    for (size_t done = 0; done < bytes;) {
        ssize_t wrote = pwrite(descriptor, (const char *)data + done,
                               smaller(bytes - done, MOST_BYTES_AT_ONCE), (off_t)(position + done));
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int64_t os_position(int descriptor) {
    return lseek(descriptor, 0, SEEK_CUR);
}

bool os_seek(int descriptor, size_t position) {
    return lseek(descriptor, (off_t)position, SEEK_SET) >= 0;
}

bool os_truncate(int descriptor, size_t bytes) {
    return ftruncate(descriptor, (off_t)bytes) == 0;
}

/* ---- Durable writes and locks ---- */

#ifdef __APPLE__
/* On macOS, fsync leaves the bytes in the disk's cache, but some file systems lack F_FULLFSYNC. */
bool os_flush(int descriptor) {
    if (fcntl(descriptor, F_FULLFSYNC) == 0)
        return true;
    return (errno == ENOTSUP || errno == ENOTTY || errno == EINVAL) && fsync(descriptor) == 0;
}

bool os_write_back(int descriptor, size_t position, size_t bytes, bool waits) {
    (void)descriptor, (void)position, (void)bytes, (void)waits;
    return true;
}

bool reserve_blocks(int descriptor, size_t bytes) {
    struct os_status status;
    if (!os_status_of(descriptor, &status))
        return false;
    fstore_t more = {F_ALLOCATEALL, F_PEOFPOSMODE, 0, (off_t)bytes - (off_t)status.bytes};
    return more.fst_length <= 0 || fcntl(descriptor, F_PREALLOCATE, &more) == 0 || errno == ENOTSUP;
}

#else
bool os_flush(int descriptor) {
    return fdatasync(descriptor) == 0;
}

bool os_write_back(int descriptor, size_t position, size_t bytes, bool waits) {
    unsigned flags = SYNC_FILE_RANGE_WRITE |
                     (waits ? SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER : 0);
    return sync_file_range(descriptor, (off_t)position, (off_t)bytes, flags) == 0 ||
           errno == ENOSYS || errno == EINVAL;
}

bool reserve_blocks(int descriptor, size_t bytes) {
    return bytes == 0 || fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) == 0 ||
           errno == EOPNOTSUPP;
}
#endif

bool os_lock(int descriptor, enum os_lock_kind kind, bool waits) {
    int operation = (kind == OS_SHARED_LOCK ? LOCK_SH : LOCK_EX) | (waits ? 0 : LOCK_NB);
    return flock(descriptor, operation) == 0;
}

void os_unlock(int descriptor) {
    flock(descriptor, LOCK_UN);
}

/* ---- Folders and temporary files ---- */

bool os_make_folder(const char *path) {
    char partial[OS_PATH_BYTES];
    for (size_t end = 1; end <= strlen(path); end++) {
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        if ((!path[end] || path[end] == '/') && mkdir(partial, 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

bool os_make_private_folder(const char *path) {
    char parent[OS_PATH_BYTES];
    snprintf(parent, sizeof parent, "%s", path);
    struct stat found;
    return os_make_folder(dirname(parent)) && (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) &&
           stat(path, &found) == 0 && found.st_uid == geteuid() &&
           !(found.st_mode & (S_IRWXG | S_IRWXO));
}

bool os_is_own_file(int descriptor) {
    struct stat found;
    return fstat(descriptor, &found) == 0 && found.st_uid == geteuid();
}

bool os_remove(const char *path) {
    return unlink(path) == 0;
}

void os_visit_files(const char *folder, const char *ending,
                    void (*visit)(void *user, const char *path), void *user) {
    char pattern[2 * OS_PATH_BYTES];
    size_t used = 0;
    for (; *folder && used + 2 < sizeof pattern; folder++) {
        if (strchr("*?[\\", *folder))
            pattern[used++] = '\\';
        pattern[used++] = *folder;
    }
    snprintf(pattern + used, sizeof pattern - used, "/*%s", ending);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            visit(user, found.gl_pathv[i]);
    globfree(&found);
}

bool os_free_bytes(const char *folder, size_t *bytes) {
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0)
        return false;
    *bytes = disk.f_blocks == 0 ? SIZE_MAX : size_product(disk.f_bavail, disk.f_frsize);
    return true;
}

int os_predict_write_error(const char *folder, size_t bytes) {
    char path[OS_PATH_BYTES + 2];
    snprintf(path, sizeof path, "%s/.", folder); /* "/." fails if the path names a file */
    char *nearest = path;
    while (access(nearest, W_OK | X_OK) != 0) {
        if (errno != ENOENT || !strcmp(nearest, "."))
            return errno;
        nearest = dirname(nearest);
    }
    size_t room = 0;
    if (os_free_bytes(nearest, &room) && room < bytes)
        return ENOSPC;
    struct rlimit file_bytes;
    return getrlimit(RLIMIT_FSIZE, &file_bytes) == 0 && file_bytes.rlim_cur < bytes ? EFBIG : 0;
}

const char *os_temporary_folder(enum os_temporary_use use) {
    const char *folder = setting("TMPDIR");
    return folder ? folder : use == OS_LASTING ? "/var/tmp" : "/tmp";
}

int os_open_temporary(enum os_temporary_use use) {
    char path[OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s/.bitmill-XXXXXX", os_temporary_folder(use));
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return above_standard_streams(descriptor);
}

void os_print_to_text(char *text, size_t room, void (*print)(FILE *stream, const void *user),
                      const void *user) {
    memset(text, 0, room);
    FILE *stream = fmemopen(text, room - 1, "w");
    if (!stream)
        return;
    print(stream, user);
    fclose(stream);
}
