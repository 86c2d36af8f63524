#include "os_destination.h"

#include "basics.h"
#include "shared.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/acl.h>
#define OWN_DESCRIPTORS "/dev/fd"
#else
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#define OWN_DESCRIPTORS "/proc/self/fd"
#endif

enum {
    MOST_LINKS = 40 /* as Linux follows */
};

void (*on_temporary_name)(const char *path);

/* ---- Resolving paths ---- */

struct folder_name {
    char text[OS_PATH_BYTES + 1];
};

static struct folder_name folder_of(const char *path) {
    struct folder_name folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(os_base_name(path) - path), path);
    return folder;
}

static bool names_own_descriptor(const char *path) {
    char folder[OS_PATH_BYTES], own[OS_PATH_BYTES];
    struct folder_name given = folder_of(path);
    return realpath(given.text, folder) && realpath(OWN_DESCRIPTORS, own) && !strcmp(folder, own);
}

/* Linux shows every process's descriptors as links in /proc/PID/fd, which /dev/fd leads to. */
static bool names_a_descriptor(const char *path) {
#ifdef __APPLE__
    return names_own_descriptor(path);
#else
    struct folder_name folder = folder_of(path);
    struct statfs system;
    return statfs(folder.text, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
#endif
}

/* Resolves symbolic links, even to a file that does not exist yet, so that a rename replaces the
 * target and not the link. */
static bool follow_links(const char *given, bool stops_at_descriptor, char path[OS_PATH_BYTES]) {
    char link[OS_PATH_BYTES];
    const char *next = given;
    size_t kept = 0; /* length of the folder in `path` that a relative link starts from */
    for (unsigned links = 0; links <= MOST_LINKS; links++) {
        if (kept + strlen(next) >= OS_PATH_BYTES) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, next, strlen(next) + 1);
        if (stops_at_descriptor && names_a_descriptor(path))
            return true;
        ssize_t length = readlink(path, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT; /* not a link, or no such file */
        link[length] = '\0';
        next = link;
        kept = *link == '/' ? 0 : (size_t)(os_base_name(path) - path);
    }
    errno = ELOOP;
    return false;
}

/* ---- Streams ---- */

bool is_stream(const char *path) {
    char target[OS_PATH_BYTES];
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return !S_ISDIR(status.st_mode);
    return follow_links(path, true, target) && names_a_descriptor(target);
}

/* The number of this process's descriptor that the path leads to, or -1. */
static int own_descriptor(const char *path) {
    char target[OS_PATH_BYTES], *end = NULL;
    if (!follow_links(path, true, target) || !names_own_descriptor(target))
        return -1;
    long number = strtol(os_base_name(target), &end, 10);
    return *end || end == os_base_name(target) || number > INT_MAX ? -1 : (int)number;
}

/* An inherited descriptor has survived an exec, so it lacks FD_CLOEXEC. All descriptors that
 * bitmill opens have that flag. */
bool names_missing_descriptor(const char *path) {
    int descriptor = own_descriptor(path);
    return descriptor >= 0 && fcntl(descriptor, F_GETFD) != 0;
}

int open_stream(const char *path) {
    int own = own_descriptor(path);
    if (own < 0)
        return above_standard_streams(open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
    /* Reopening the path would start at offset 0, and would not advance the position that the
     * descriptor's other users share. */
    int flags = fcntl(own, F_GETFL);
    if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
        return os_duplicate(own);
    errno = EBADF;
    return -1;
}

static bool copy_all(int from, int to) {
    char piece[64 * KIB];
    for (off_t position = 0;;) {
        ssize_t got = pread(from, piece, sizeof piece, position);
        if (got <= 0)
            return got == 0;
        ssize_t sent = write(to, piece, (size_t)got);
        if (sent < 0)
            return false;
        position += sent;
    }
}

/* A broken pipe must make the call fail, and must not end the caller's process by SIGPIPE. */
bool send_spool(int spool, int to) {
#ifdef __APPLE__ /* macOS sends SIGPIPE to the whole process */
    fcntl(to, F_SETNOSIGPIPE, 1);
    return copy_all(spool, to);
#else
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    bool sent = copy_all(spool, to);
    int cause = errno;
    if (!sent && cause == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return sent;
#endif
}

/* ---- Files ---- */

bool rewrite_file(int complete, const char *path) {
    struct os_status status;
    int file = os_status_of(complete, &status) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_written = reserve_blocks(file, status.bytes) && send_spool(complete, file) &&
                      os_truncate(file, status.bytes);
    return close(file) == 0 && is_written;
}

/* A folder may be writable without being readable. */
static bool open_folder(struct new_file *file) {
    struct folder_name name = folder_of(file->path);
    int folder = open(name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == EACCES)
        folder = open(name.text, OPEN_PATH_ONLY | O_DIRECTORY | O_CLOEXEC);
    file->folder = above_standard_streams(folder);
    return file->folder >= 0;
}

static bool choose_temporary_name(struct new_file *file) {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        return false;
    snprintf(file->temporary, sizeof file->temporary, ".bitmill-%016" PRIx64, random);
    if (on_temporary_name) {
        char path[OS_PATH_BYTES + sizeof file->temporary + 2];
        snprintf(path, sizeof path, "%s/%s", folder_of(file->path).text, file->temporary);
        on_temporary_name(path);
    }
    return true;
}

/* Prefers an unnamed file, which vanishes if its writer is killed. macOS and NFS lack those. */
static bool create_file(struct new_file *file, mode_t mode) {
    const int flags = O_RDWR | O_CLOEXEC;
    int descriptor = -1;
#ifdef O_TMPFILE
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        descriptor = openat(file->folder, ".", flags | O_TMPFILE, mode);
#endif
    if (descriptor < 0 && choose_temporary_name(file))
        descriptor = openat(file->folder, file->temporary, flags | O_CREAT | O_EXCL, mode);
    if (descriptor < 0)
        *file->temporary = '\0';
    file->descriptor = above_standard_streams(descriptor);
    return file->descriptor >= 0;
}

/* Where a file has an access control list, its mode alone would grant too much or too little. */
static void copy_access_list(int descriptor, const char *path) {
#ifdef __APPLE__
    acl_t list = acl_get_file(path, ACL_TYPE_EXTENDED);
    list = list ? list : acl_init(0); /* an empty list replaces one inherited from the folder */
    acl_set_fd_np(descriptor, list, ACL_TYPE_EXTENDED);
    acl_free(list);
#else
    const char *attribute = "system.posix_acl_access";
    char list[4 * KIB];
    ssize_t bytes = getxattr(path, attribute, list, sizeof list);
    if (bytes > 0)
        fsetxattr(descriptor, attribute, list, (size_t)bytes, 0);
    else
        fremovexattr(descriptor, attribute); /* a list inherited from the folder */
#endif
}

/* Only root can change a file's owner, and only a group's members can assign that group. Some file
 * systems store no modes. None of these failures stops the write. */
static void copy_permissions(struct new_file *file, const struct stat *old) {
    struct stat new;
    file->keeps_group = fchown(file->descriptor, old->st_uid, old->st_gid) == 0 ||
                        fchown(file->descriptor, (uid_t)-1, old->st_gid) == 0 ||
                        (fstat(file->descriptor, &new) == 0 && new.st_gid == old->st_gid);
    copy_access_list(file->descriptor, file->path);
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!file->keeps_group) /* the new group gets only the permissions of all others */
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3;
    fchmod(file->descriptor, mode);
}

bool new_file_create(struct new_file *file, const char *path) {
    *file = NO_NEW_FILE;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path)) /* such as a link that Linux will not follow */
        return false;
    if (!follow_links(path, false, file->path) || !open_folder(file) ||
        !create_file(file, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE))
        return false;
    file->keeps_group = true;
    if (exists)
        copy_permissions(file, &old);
    return true;
}

static bool link_temporary_name(struct new_file *file) {
    if (*file->temporary)
        return true;
    char own[sizeof OWN_DESCRIPTORS + 16];
    snprintf(own, sizeof own, OWN_DESCRIPTORS "/%d", file->descriptor);
    return choose_temporary_name(file) &&
           linkat(AT_FDCWD, own, file->folder, file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

bool new_file_rename(struct new_file *file) {
    if (!link_temporary_name(file) ||
        renameat(file->folder, file->temporary, file->folder, os_base_name(file->path)) != 0)
        return false;
    *file->temporary = '\0';
    return true;
}

/* Flushing is impossible if the folder was opened without read permission, and on some file
 * systems. Neither counts as an error. */
bool new_file_flush_name(const struct new_file *file) {
#ifdef __APPLE__
    return os_flush(file->folder) || errno == EINVAL || errno == EBADF;
#else
    return fsync(file->folder) == 0 || errno == EINVAL || errno == EBADF;
#endif
}

bool new_files_share_a_name(const struct new_file *a, const struct new_file *b) {
#ifdef __APPLE__
    if (fpathconf(a->folder, _PC_CASE_SENSITIVE) == 0)
        return !strcasecmp(os_base_name(a->path), os_base_name(b->path));
#endif
    return !strcmp(os_base_name(a->path), os_base_name(b->path));
}

void new_file_close(struct new_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (*file->temporary)
        unlinkat(file->folder, file->temporary, 0);
    if (file->folder >= 0)
        close(file->folder);
    *file = NO_NEW_FILE;
}
