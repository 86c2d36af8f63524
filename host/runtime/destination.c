#include "destination.h"

#include "basics.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

enum {
    MOST_LINKS = 40 /* as Linux follows */
};

void (*on_temporary_name)(const char *path);

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

const char *last_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct folder_name {
    char text[PATH_MAX + 1];
};

static struct folder_name folder_of(const char *path) {
    struct folder_name folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(last_name(path) - path), path);
    return folder;
}

/* Linux shows a process's descriptors as links in /proc/PID/fd, which /dev/fd leads to. */
static bool names_a_descriptor(const char *path) {
    struct folder_name folder = folder_of(path);
    struct statfs system;
    return statfs(folder.text, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Follows symbolic links, so that they stay links: even one to a file that is not there yet. */
static bool follow_links(const char *given, bool stops_at_descriptor, char path[PATH_MAX]) {
    char link[PATH_MAX];
    const char *next = given;
    size_t kept = 0; /* of the path so far: the folder that a relative link starts from */
    for (unsigned links = 0; links <= MOST_LINKS; links++) {
        if (kept + strlen(next) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, next, strlen(next) + 1);
        if (stops_at_descriptor && names_a_descriptor(path))
            return true;
        ssize_t length = readlink(path, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT; /* no link, or nothing at all */
        link[length] = '\0';
        next = link;
        kept = *link == '/' ? 0 : (size_t)(last_name(path) - path);
    }
    errno = ELOOP;
    return false;
}

bool is_stream(const char *path) {
    char target[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return !S_ISDIR(status.st_mode);
    return follow_links(path, true, target) && names_a_descriptor(target);
}

int own_descriptor(const char *path) {
    char target[PATH_MAX], folder[PATH_MAX], own[PATH_MAX], *end = NULL;
    if (!follow_links(path, true, target))
        return -1;
    struct folder_name given = folder_of(target);
    if (!realpath(given.text, folder) || !realpath(OWN_DESCRIPTORS, own) ||
        strcmp(folder, own) != 0)
        return -1;
    long number = strtol(last_name(target), &end, 10);
    return *end || end == last_name(target) || number > INT_MAX ? -1 : (int)number;
}

int open_stream(const char *path) {
    int own = own_descriptor(path);
    if (own < 0)
        return above_standard_streams(open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
    /* To open it anew would start at its beginning, and leave its owner's position behind. */
    int flags = fcntl(own, F_GETFL);
    if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
        return fcntl(own, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    errno = EBADF;
    return -1;
}

static const char *temporary_folder_or(const char *usual) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : usual;
}

static int open_nameless_file(const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.bitmill-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return above_standard_streams(descriptor);
}

int open_spool(void) {
    return open_nameless_file(temporary_folder_or(P_tmpdir));
}

const char *private_file_folder(void) {
    return temporary_folder_or("/var/tmp");
}

/* The blocks are reserved first. Otherwise a full disk would raise SIGBUS at a later store. */
void *map_private_file(size_t bytes) {
    int descriptor = open_nameless_file(private_file_folder());
    if (descriptor < 0)
        return NULL;
    void *mapping = MAP_FAILED;
    int cause = EINTR;
    while (cause == EINTR)
        cause = posix_fallocate(descriptor, 0, (off_t)bytes);
    if (cause == 0) {
        mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        cause = errno;
    }
    close(descriptor);
    errno = cause;
    return mapping == MAP_FAILED ? NULL : mapping;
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

/* A pipe whose reader has gone must fail the call, not end the caller's process. */
bool send_spool(int spool, int to) {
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
}

/* A folder may let files in without letting them be listed. */
static bool open_folder(struct new_file *file) {
    struct folder_name name = folder_of(file->path);
    int folder = open(name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == EACCES)
        folder = open(name.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    file->folder = above_standard_streams(folder);
    return file->folder >= 0;
}

static bool choose_temporary_name(struct new_file *file) {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        return false;
    snprintf(file->temporary, sizeof file->temporary, ".bitmill-%016" PRIx64, random);
    if (on_temporary_name) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s/%s", folder_of(file->path).text, file->temporary);
        on_temporary_name(path);
    }
    return true;
}

/* A file without a name vanishes if its writer is killed. NFS and some others have none. */
static bool create_file(struct new_file *file, mode_t mode) {
    const int flags = O_RDWR | O_CLOEXEC;
    int descriptor = -1;
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        descriptor = openat(file->folder, ".", flags | O_TMPFILE, mode);
    if (descriptor < 0 && choose_temporary_name(file))
        descriptor = openat(file->folder, file->temporary, flags | O_CREAT | O_EXCL, mode);
    if (descriptor < 0)
        *file->temporary = '\0';
    file->descriptor = above_standard_streams(descriptor);
    return file->descriptor >= 0;
}

/* Where a file has an access control list, its mode alone would grant too much or too little. */
static void copy_access_list(int descriptor, const char *path) {
    const char *attribute = "system.posix_acl_access";
    char list[4 * KIB];
    ssize_t bytes = getxattr(path, attribute, list, sizeof list);
    if (bytes > 0)
        fsetxattr(descriptor, attribute, list, (size_t)bytes, 0);
    else
        fremovexattr(descriptor, attribute); /* one that the folder handed down */
}

/* Only root can give a file away, and only a member can give it to a group. Some file systems keep
 * no modes. None of that is a reason to lose the contents. */
static void copy_permissions(struct new_file *file, const struct stat *old) {
    struct stat new;
    file->keeps_group = fchown(file->descriptor, old->st_uid, old->st_gid) == 0 ||
                        fchown(file->descriptor, (uid_t)-1, old->st_gid) == 0 ||
                        (fstat(file->descriptor, &new) == 0 && new.st_gid == old->st_gid);
    copy_access_list(file->descriptor, file->path);
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!file->keeps_group) /* another group gets what everyone has */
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

static bool give_name(struct new_file *file) {
    if (*file->temporary)
        return true;
    char own[sizeof OWN_DESCRIPTORS + 16];
    snprintf(own, sizeof own, OWN_DESCRIPTORS "/%d", file->descriptor);
    return choose_temporary_name(file) &&
           linkat(AT_FDCWD, own, file->folder, file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

bool new_file_rename(struct new_file *file) {
    if (!give_name(file) ||
        renameat(file->folder, file->temporary, file->folder, last_name(file->path)) != 0)
        return false;
    *file->temporary = '\0';
    return true;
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
