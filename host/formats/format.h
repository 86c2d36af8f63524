/* The one place where a file's format is told, from its first bytes and its name. docs/files.md
 * has the rules. */
#ifndef FORMAT_H
#define FORMAT_H

#include "array.h"
#include "input.h"

enum file_format {
    FORMAT_TEXT, /* or anything else that no format claims */
    FORMAT_FPS,
    FORMAT_FPB,
    FORMAT_INDEX,
    FORMAT_GZIP,

    /* Arrays. */
    FORMAT_NPY,
    FORMAT_NPZ,
    FORMAT_SAFETENSORS,
    FORMAT_FVECS,
    FORMAT_BVECS,
    FORMAT_IVECS,
    FORMAT_FBIN,
    FORMAT_F16BIN,
    FORMAT_U8BIN,
    FORMAT_I8BIN,
    FORMAT_IBIN,
    FORMAT_GROUND_TRUTH,
    FORMAT_MATRIX_MARKET,
    FORMAT_RAW,

    /* Foreign formats, which are known only so that they can be refused by name. */
    FORMAT_HDF5,
    FORMAT_FPSIM2,
    FORMAT_PARQUET,
    FORMAT_ARROW,
    FORMAT_MATLAB,
    FORMAT_MATLAB_HDF5,
    FORMAT_PICKLE,
    FORMAT_FAISS,
    FORMAT_SQLITE,
    FORMAT_DUCKDB,
    FORMAT_JSON,
    FORMAT_WORD2VEC,
    FORMAT_GGUF,
    FORMAT_XLS,
    FORMAT_BZIP2,
    FORMAT_XZ,
    FORMAT_ZSTD
};

/* Reads nothing, and so unpacks nothing. */
enum file_format format_of(const struct input *input);

/* What a name alone suggests, as for a file that is yet to be written. */
enum file_format format_named(const char *path);

/* The elements of a format that `holds_benchmark_vectors`. */
struct element_type type_of_vectors(enum file_format format);

/* Unpacks gzip, and tells what is inside. A foreign format fails the input, with the way round. */
enum file_format unpacked_format_of(struct input *input);

/* Whether its start is free of control characters. */
bool may_be_text(const struct input *input);

/* For messages: "an .npz archive". */
const char *format_phrase(enum file_format format);

static inline bool holds_array(enum file_format format) {
    return format >= FORMAT_NPY && format <= FORMAT_RAW;
}

static inline bool holds_benchmark_vectors(enum file_format format) {
    return format >= FORMAT_FVECS && format <= FORMAT_IBIN;
}

/* Whether its arrays have names. */
static inline bool is_archive(enum file_format format) {
    return format == FORMAT_NPZ || format == FORMAT_SAFETENSORS || format == FORMAT_GROUND_TRUTH;
}

#endif
