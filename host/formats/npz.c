/* Opens one member of an .npz archive through libzip. */
#include "npz.h"

#include "choice_of_array.h"
#include "little_endian.h"
#include "os_files.h"
#include "temporary.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

#define SUFFIX ".npy"

/* Offsets in the local header of a zip file's first member. */
#define NAME_LENGTH_AT 26
#define NAME_AT 30

struct member {
    struct decoder decoder;
    zip_t *archive;
    zip_file_t *file;
};

static size_t read_member(struct decoder *self, struct input *input, unsigned char *to,
                          size_t bytes) {
    zip_file_t *file = ((struct member *)self)->file;
    zip_int64_t got = zip_fread(file, to, smaller(bytes, GIB));
    if (got < 0)
        input_fail(input, "the zip data is damaged: %s", zip_file_strerror(file));
    return got < 0 ? 0 : (size_t)got;
}

static void close_member(struct decoder *self) {
    struct member *member = (struct member *)self;
    if (member->file)
        zip_fclose(member->file);
    zip_discard(member->archive);
    free(member);
}

static bool ends_with(const char *name, size_t length, const char *end) {
    return length >= strlen(end) && !memcmp(name + length - strlen(end), end, strlen(end));
}

/* PyTorch files and spreadsheets are zip files too. The names of their members identify them. */
static bool refuse_by_member(struct input *input, const char *name, size_t length) {
    if (ends_with(name, length, "data.pkl"))
        return input_fail(input, "is a PyTorch file, which is a pickle; load it with torch.load, "
                                 "if you trust it, and save the tensor with numpy.save");
    if (ends_with(name, length, "[Content_Types].xml") || ends_with(name, length, "mimetype"))
        return input_fail(input, "is a zip archive in a spreadsheet's own format; save it as CSV");
    return true;
}

static bool refuse_other_zip(struct input *input) {
    return input_fail(input, "is a zip archive, but not of .npy arrays as numpy.savez writes it; "
                             "unpack it with unzip");
}

/* A zip directory is at the end, so a stream must be copied whole. Check its start before that. */
static bool check_start(struct input *input) {
    if (!input_starts_with(input, "PK"))
        return input_fail(input, "is not an .npz archive: it does not start as a zip file does");
    if (input->size != UNKNOWN_SIZE || input->head_bytes < sizeof input->head)
        return true;
    const char *name = (const char *)input->head + NAME_AT;
    size_t length = little_u32(input->head + NAME_LENGTH_AT) & UINT16_MAX;
    length = smaller(length, sizeof input->head - NAME_AT);
    return ends_with(name, length, SUFFIX) ||
           (refuse_by_member(input, name, length) && refuse_other_zip(input));
}

static zip_t *open_archive(struct input *input) {
    int code = ZIP_ER_OPEN;
    int descriptor = os_duplicate(input->descriptor);
    zip_t *archive = descriptor < 0 ? NULL : zip_fdopen(descriptor, 0, &code);
    if (archive)
        return archive;
    if (descriptor >= 0)
        os_close(descriptor);
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    if (code == ZIP_ER_NOZIP)
        input_fail(input, "has no zip directory at its end: the file is cut short");
    else
        input_fail(input, "cannot be read as a zip archive: %s", zip_error_strerror(&error));
    zip_error_fini(&error);
    return NULL;
}

static bool has_member(zip_t *archive, const char *name) {
    return zip_name_locate(archive, name, 0) >= 0;
}

static bool choose_member(struct input *input, zip_t *archive, const char *wanted,
                          zip_uint64_t *chosen) {
    if (!wanted && has_member(archive, "format.npy") && has_member(archive, "shape.npy") &&
        has_member(archive, "data.npy"))
        return input_fail(input, "is a sparse matrix of SciPy's; in Python, make it dense with "
                                 "`numpy.save(out, scipy.sparse.load_npz(path).toarray())`");
    struct choice_of_array choice = {.wanted = wanted};
    zip_uint64_t members = (zip_uint64_t)zip_get_num_entries(archive, 0);
    for (zip_uint64_t member = 0; member < members; member++) {
        const char *name = zip_get_name(archive, member, ZIP_FL_ENC_RAW);
        size_t length = name ? strlen(name) : 0;
        if (!refuse_by_member(input, name, length))
            return false;
        if (ends_with(name, length, SUFFIX) && offer_array(&choice, name, length - strlen(SUFFIX)))
            *chosen = member;
    }
    return members > 0 && choice.offered == 0 ? refuse_other_zip(input)
                                              : choice_is_clear(&choice, input);
}

bool npz_enter(struct input *input, const char *name) {
    if (!check_start(input) || !input_make_seekable(input))
        return false;
    struct member *member = calloc(1, sizeof *member);
    if (!member)
        return input_fail(input, "does not fit in memory");
    member->decoder = (struct decoder){read_member, close_member};
    member->archive = open_archive(input);
    zip_uint64_t chosen = 0;
    if (member->archive && choose_member(input, member->archive, name, &chosen))
        member->file = zip_fopen_index(member->archive, chosen, 0);
    if (!member->file) {
        if (member->archive)
            input_fail(input, "cannot be read as a zip archive: %s", zip_strerror(member->archive));
        close_member(&member->decoder);
        return false;
    }
    input_decode(input, &member->decoder);
    return input_ok(input);
}
