/* Recognises a file's format from its first bytes and its name. docs/files.md has the rules. */
#ifndef FORMAT_H
#define FORMAT_H

#include "array.h"
#include "input.h"

enum file_format {
    FORMAT_TEXT, /* also any file that matches no other format */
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

    /* Foreign formats, which are recognised only so that the refusal can name them. */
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

/* Looks only at the first bytes and the name. It does not unpack gzip. */
enum file_format format_of(const struct input *input);

/* The format that a path's extension implies, as for an output file. */
enum file_format format_named(const char *path);

/* The element type of a format for which `holds_benchmark_vectors` is true. */
struct element_type type_of_vectors(enum file_format format);

/* Unpacks gzip, and returns the format of the contents. A foreign format fails the input, with a
 * hint on how to convert it. */
enum file_format unpacked_format_of(struct input *input);

/* Whether the file's first bytes are free of control characters. */
bool may_be_text(const struct input *input);

/* For messages: "an .npz archive". */
const char *format_phrase(enum file_format format);

static inline bool holds_array(enum file_format format) {
    return format >= FORMAT_NPY && format <= FORMAT_RAW;
}

static inline bool holds_benchmark_vectors(enum file_format format) {
    return format >= FORMAT_FVECS && format <= FORMAT_IBIN;
}

/* Whether the format holds several arrays with names. */
static inline bool is_archive(enum file_format format) {
    return format == FORMAT_NPZ || format == FORMAT_SAFETENSORS || format == FORMAT_GROUND_TRUTH;
}

#endif
