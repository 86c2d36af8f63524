#include "replacement.h"

#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as Linux follows */
};

/* Goes from the present folder to that of `path`, and takes its last part as the name. */
static bool enter_folder(struct replacement *replacement, char *path) {
    char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strlen(name) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(replacement->name, name, strlen(name) + 1);
    *name = '\0';
    int folder =
        openat(replacement->folder, slash ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    if (replacement->folder >= 0)
        close(replacement->folder);
    replacement->folder = folder;
    return true;
}

/* Follows symbolic links, so that they stay links: even one to a file that is not there yet. */
static bool find_place(struct replacement *replacement, const char *given) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", given) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (unsigned links = 0; links <= MOST_LINKS; links++) {
        if (!enter_folder(replacement, path))
            return false;
        ssize_t length = readlinkat(replacement->folder, replacement->name, path, sizeof path - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT; /* no link, or nothing at all */
        path[length] = '\0';
    }
    errno = ELOOP;
    return false;
}

static bool choose_temporary_name(struct replacement *replacement) {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        return false;
    snprintf(replacement->temporary, sizeof replacement->temporary, ".bitmill-%016" PRIx64, random);
    return true;
}

#define OWN_FILES "/proc/self/fd"

/* A file without a name vanishes if its writer is killed. NFS and some others have none. */
static bool create_file(struct replacement *replacement, mode_t mode) {
    const int flags = O_RDWR | O_CLOEXEC;
    if (access(OWN_FILES, X_OK) == 0)
        replacement->descriptor = openat(replacement->folder, ".", flags | O_TMPFILE, mode);
    if (replacement->descriptor < 0 && choose_temporary_name(replacement))
        replacement->descriptor =
            openat(replacement->folder, replacement->temporary, flags | O_CREAT | O_EXCL, mode);
    return replacement->descriptor >= 0;
}

static bool give_name(struct replacement *replacement) {
    if (*replacement->temporary)
        return true;
    char own[sizeof OWN_FILES + 16];
    snprintf(own, sizeof own, OWN_FILES "/%d", replacement->descriptor);
    return choose_temporary_name(replacement) &&
           linkat(AT_FDCWD, own, replacement->folder, replacement->temporary, AT_SYMLINK_FOLLOW) ==
               0;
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
 * no modes. None of that is a reason to lose the update. */
static void copy_permissions(int descriptor, const char *path, const struct stat *old) {
    bool has_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                     fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    copy_access_list(descriptor, path);
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!has_group) /* another group gets what everyone has */
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3;
    fchmod(descriptor, mode);
}

bool replacement_begin(struct file_job *work, struct replacement *replacement) {
    *replacement = (struct replacement){.descriptor = -1, .folder = AT_FDCWD};
    struct stat old;
    bool exists = stat(work->path, &old) == 0;
    if (exists) { /* only what could be written may be replaced */
        int descriptor = open_regular_file(work, O_RDWR);
        if (descriptor < 0)
            return false;
        close(descriptor);
    }
    if (!find_place(replacement, work->path) ||
        !create_file(replacement, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE))
        return file_cannot_be(work, exists ? "replaced by a new file in its folder" : "written");
    if (exists)
        copy_permissions(replacement->descriptor, work->path, &old);
    return file_job_ok(work);
}

/* The new file is locked too, so that nobody adds to it before its name is on the disk. */
static void put_in_place(struct file_job *work, struct replacement *replacement) {
    int folder = replacement->folder;
    if (!wait_for_lock(work, replacement->descriptor, LOCK_EX))
        return;
    if (!give_name(replacement) ||
        renameat(folder, replacement->temporary, folder, replacement->name) != 0) {
        file_cannot_be(work, "replaced");
        return;
    }
    *replacement->temporary = '\0';
    if (fsync(folder) != 0 && errno != EINVAL)
        file_cannot_be(work, "flushed to the disk, though it was replaced");
}

void replacement_end(struct file_job *work, struct replacement *replacement, bool holds_lock) {
    /* Otherwise a compaction under way would bring the old rows back. */
    bool must_wait = !holds_lock && file_job_ok(work) && access(work->path, F_OK) == 0;
    int old = must_wait ? open_locked(work) : -1;
    if (file_job_ok(work))
        put_in_place(work, replacement);
    close_locked(old);
    close_locked(replacement->descriptor);
    if (*replacement->temporary && replacement->descriptor >= 0)
        unlinkat(replacement->folder, replacement->temporary, 0);
    if (replacement->folder >= 0)
        close(replacement->folder);
}
