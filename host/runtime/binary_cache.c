/* The cache of program binaries on disk.
 *
 * A file holds the binary, the whole key, and a checksum of both. The file is named by the key's
 * digest, and gets that name only once it is complete, so readers and writers need no lock.
 *
 * A binary is code that the process will run. So the folder must be closed to other users, and each
 * file must be the user's own. */
#include "binary_cache.h"

#include "digest.h"
#include "os_destination.h"
#include "os_process.h"

#include <inttypes.h>
#include <stdlib.h>

#define ENDING ".program"

/* All of bitmill's programs for one CPU take far less. */
#define MOST_CACHE_BYTES (256 * MIB)

/* PoCL, Mesa, and the GPU drivers of NVIDIA, Intel and Apple keep binaries themselves. Other
 * drivers are left alone until their binaries have been tried. */
static bool needs_cache(const struct device *device) {
    const char *choice = setting("BITMILL_BINARY_CACHE");
    return !strcmp(device->info.platform, "Intel(R) OpenCL") &&
           device->info.type == BITMILL_DEVICE_CPU && !(choice && !strcmp(choice, "off"));
}

static bool open_folder(char folder[OS_PATH_BYTES]) {
    static const char *const homes[][2] = {
        {"XDG_CACHE_HOME", ""}, {"LOCALAPPDATA", ""}, {"HOME", "/.cache"}};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *home = setting(homes[i][0]);
        if (home)
            return snprintf(folder, OS_PATH_BYTES, "%s%s/bitmill/programs", home, homes[i][1]) <
                       OS_PATH_BYTES &&
                   os_make_private_folder(folder);
    }
    return false;
}

void find_cache_entry(struct cache_entry *entry, const struct device *device, const char *source,
                      const char *options) {
    entry->key = NULL;
    if (!needs_cache(device) || !open_folder(entry->folder))
        return;
    const bitmill_device_info *info = &device->info;
    const char *target = setting("CL_CONFIG_CPU_TARGET_ARCH");
    size_t room = strlen(source) + strlen(options) + 2 * KIB;
    entry->key = allocate(&(bitmill_error){0}, room, 1);
    if (!entry->key)
        return;
    /* Machines that share a home folder may have CPUs with the same name but other instructions. */
    snprintf(entry->key, room, "%s\n%s\n%s\n%x %.64s\n%s\n%s", info->platform, info->driver,
             info->name, device->cpu_features, target ? target : "", options, source);
    snprintf(entry->path, sizeof entry->path, "%s/%016" PRIx64 ENDING, entry->folder,
             digest_of(0, entry->key, strlen(entry->key)));
}

static uint64_t checksum_of(const struct cache_entry *entry, const void *binary, size_t bytes) {
    return digest_of(digest_of(0, binary, bytes), entry->key, strlen(entry->key));
}

static bool is_intact(const struct cache_entry *entry, const char *contents, size_t binary_bytes) {
    size_t key_bytes = strlen(entry->key);
    uint64_t checksum = checksum_of(entry, contents, binary_bytes);
    return !memcmp(contents + binary_bytes, entry->key, key_bytes) &&
           !memcmp(contents + binary_bytes + key_bytes, &checksum, sizeof checksum);
}

void *read_cache_entry(const struct cache_entry *entry, size_t *bytes) {
    int file = entry->key ? os_open(entry->path, OS_READ) : -1;
    if (file < 0)
        return NULL;
    size_t trailer_bytes = strlen(entry->key) + sizeof(uint64_t);
    struct os_status status = {0};
    char *contents = NULL;
    if (os_status_of(file, &status) && status.kind == OS_REGULAR && os_is_own_file(file) &&
        status.bytes > trailer_bytes && status.bytes <= MOST_CACHE_BYTES)
        contents = allocate(&(bitmill_error){0}, status.bytes, 1);
    *bytes = contents ? status.bytes - trailer_bytes : 0;
    bool is_good = contents && os_read(file, contents, status.bytes) == (ptrdiff_t)status.bytes &&
                   is_intact(entry, contents, *bytes);
    os_close(file);
    if (is_good)
        return contents;
    free(contents);
    os_remove(
        entry->path); /* or the file that replaces it would inherit its owner and permissions */
    return NULL;
}

struct usage {
    uint64_t bytes, oldest_time;
    char oldest[OS_PATH_BYTES + 32];
};

static void count_file(void *user, const char *path) {
    struct usage *usage = user;
    struct os_status status;
    if (!os_status_at(path, &status) || status.kind != OS_REGULAR)
        return;
    usage->bytes += status.bytes;
    if (status.modified < usage->oldest_time) {
        usage->oldest_time = status.modified;
        snprintf(usage->oldest, sizeof usage->oldest, "%s", path);
    }
}

/* The oldest files go first, since those are of earlier drivers and releases. */
static void trim_cache(const char *folder) {
    struct usage usage;
    do {
        usage = (struct usage){.oldest_time = UINT64_MAX};
        os_visit_files(folder, ENDING, count_file, &usage);
    } while (usage.bytes > MOST_CACHE_BYTES && os_remove(usage.oldest));
}

void write_cache_entry(const struct cache_entry *entry, const void *binary, size_t bytes) {
    size_t key_bytes = strlen(entry->key), key_position = bytes;
    uint64_t checksum = checksum_of(entry, binary, bytes);
    /* Writing beyond the user's limit on the size of files would end the process. */
    if (os_predict_write_error(entry->folder, bytes + key_bytes + sizeof checksum))
        return;
    struct new_file file = NO_NEW_FILE;
    if (new_file_create(&file, entry->path) && os_write_at(file.descriptor, binary, bytes, 0) &&
        os_write_at(file.descriptor, entry->key, key_bytes, key_position) &&
        os_write_at(file.descriptor, &checksum, sizeof checksum, key_position + key_bytes) &&
        new_file_rename(&file))
        trim_cache(entry->folder);
    new_file_close(&file);
}
