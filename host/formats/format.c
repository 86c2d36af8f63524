#include "format.h"

#include "fpb.h"
#include "gzip.h"
#include "little_endian.h"
#include "npy.h"

#include <bitmill/index_file.h>

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *phrase;
    const char *extensions[3];
    const char *way_round; /* for a foreign format */
} formats[] = {
    [FORMAT_TEXT] = {"text"},
    [FORMAT_FPS] = {"FPS", {".fps", ".fps.gz"}},
    [FORMAT_FPB] = {"FPB", {".fpb"}},
    [FORMAT_INDEX] = {"an index", {".bmx"}},
    [FORMAT_GZIP] = {"compressed with gzip"},
    [FORMAT_NPY] = {"a .npy array", {".npy"}},
    [FORMAT_NPZ] = {"a zip archive", {".npz"}},
    [FORMAT_SAFETENSORS] = {"a .safetensors file", {".safetensors"}},
    [FORMAT_FVECS] = {"an .fvecs file", {".fvecs"}},
    [FORMAT_BVECS] = {"a .bvecs file", {".bvecs"}},
    [FORMAT_IVECS] = {"an .ivecs file", {".ivecs"}},
    [FORMAT_FBIN] = {"an .fbin file", {".fbin"}},
    [FORMAT_U8BIN] = {"a .u8bin file", {".u8bin"}},
    [FORMAT_I8BIN] = {"an .i8bin file", {".i8bin"}},
    [FORMAT_IBIN] = {"an .ibin file", {".ibin"}},
    [FORMAT_MATRIX_MARKET] = {"a Matrix Market file", {".mtx"}},
    [FORMAT_RAW] = {"raw bytes", {".bin", ".raw"}},
    [FORMAT_HDF5] = {"an HDF5 file",
                     {".h5", ".hdf5"},
                     "save one dataset with numpy.save(out, h5py.File(path)[name][:])"},
    [FORMAT_PARQUET] = {"a Parquet file",
                        {".parquet"},
                        "save one column with "
                        "numpy.save(out, numpy.stack(pandas.read_parquet(path)[name]))"},
    [FORMAT_ARROW] = {"an Arrow or Feather file",
                      {".arrow", ".feather"},
                      "save one column with "
                      "numpy.save(out, numpy.stack(pandas.read_feather(path)[name]))"},
    [FORMAT_MATLAB] = {"a MATLAB file",
                       {".mat"},
                       "save one variable with numpy.save(out, scipy.io.loadmat(path)[name]), or "
                       "in MATLAB with writematrix"},
    [FORMAT_PICKLE] = {"a Python pickle",
                       {".pkl", ".pickle", ".joblib"},
                       "load it in Python, if you trust it, and save the array with numpy.save"},
    [FORMAT_FAISS] = {"a FAISS index",
                      {".faiss"},
                      "load it with faiss.read_index or read_index_binary, and save its rows with "
                      "numpy.save(out, index.reconstruct_n(0, index.ntotal))"},
    [FORMAT_BZIP2] = {"compressed with bzip2", {".bz2"}, "unpack it with bunzip2"},
    [FORMAT_XZ] = {"compressed with xz", {".xz"}, "unpack it with unxz"},
    [FORMAT_ZSTD] = {"compressed with Zstandard", {".zst"}, "unpack it with unzstd"},
};

const char *format_phrase(enum file_format format) {
    return formats[format].phrase;
}

/* On any early line, so that a title above it does not make a table of the triplets. */
static bool has_matrix_market_banner(const struct input *input) {
    static const char banner[] = "%MatrixMarket";
    size_t at = input_starts_with(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (bool starts_line = true; at + strlen(banner) <= input->head_bytes && input->head[at];
         at++) {
        const char *text = (const char *)input->head + at;
        if (starts_line && !strncasecmp(text, banner, strlen(banner)))
            return true;
        starts_line = *text == '\n' || *text == '\r' || (starts_line && strchr("% \t\"", *text));
    }
    return false;
}

/* The length of a header, and then that header, a JSON object. */
static bool starts_as_safetensors(const struct input *input) {
    return input->head_bytes >= 10 && little_u64(input->head) <= UINT32_MAX &&
           little_u64(input->head) >= 2 && !memcmp(input->head + 8, "{\"", 2);
}

/* Starts that are too long to come about by chance. */
static enum file_format format_proven(const struct input *input) {
    if (input_starts_with(input, NPY_MAGIC))
        return FORMAT_NPY;
    if (input_starts_with(input, "#FPS1") || input_starts_with(input, BYTE_ORDER_MARK "#FPS1"))
        return FORMAT_FPS;
    if (input_starts_with(input, FPB_MAGIC))
        return FORMAT_FPB;
    if (input_starts_with(input, BITMILL_INDEX_FILE_MAGIC))
        return FORMAT_INDEX;
    if (input_starts_with(input, "\211HDF\r\n\032\n"))
        return FORMAT_HDF5;
    if (input_starts_with(input, "MATLAB 5.0 MAT-file") ||
        input_starts_with(input, "MATLAB 7.3 MAT-file"))
        return FORMAT_MATLAB;
    return has_matrix_market_banner(input) ? FORMAT_MATRIX_MARKET : FORMAT_TEXT;
}

/* PROTO and its version, then an opcode that can come first: from version 4 on, mostly FRAME. */
static bool starts_as_pickle(const struct input *input) {
    const unsigned char *head = input->head;
    return input->head_bytes >= 3 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5 &&
           head[2] != 0 && strchr("\x95\x8A}](c", head[2]);
}

/* Four letters, of which the second is the family of index, and then the dimension. */
static bool starts_as_faiss(const struct input *input) {
    const unsigned char *head = input->head;
    return input->head_bytes >= 8 && head[0] == 'I' && isalpha(head[1]) && isalnum(head[2]) &&
           isalnum(head[3]) && little_u32(head + 4) > 0 && little_u32(head + 4) < MIB;
}

/* An Arrow stream has no signature. Its first message has the marker -1, a length that is a
 * multiple of 8, and then the short offset of the schema. */
static bool starts_as_arrow_stream(const struct input *input) {
    const unsigned char *head = input->head;
    return input->head_bytes >= 12 && little_u32(head) == UINT32_MAX &&
           little_u32(head + 4) % 8 == 0 && little_u32(head + 4) > 64 &&
           little_u32(head + 4) < 16 * MIB && little_u32(head + 8) >= 4 &&
           little_u32(head + 8) <= 64;
}

/* Starts that the first numbers of a file without a signature could spell too. */
static enum file_format format_suggested(const struct input *input) {
    if (starts_as_safetensors(input))
        return FORMAT_SAFETENSORS;
    if (input_starts_with(input, GZIP_MAGIC))
        return FORMAT_GZIP;
    if (input_starts_with(input, "PK\x03\x04") || input_starts_with(input, "PK\x05\x06"))
        return FORMAT_NPZ;
    if (input_starts_with(input, "PAR1\x15"))
        return FORMAT_PARQUET;
    if ((input_starts_with(input, "ARROW1") && input->head[6] == 0) ||
        starts_as_arrow_stream(input))
        return FORMAT_ARROW;
    if (input_starts_with(input, "BZh") && !memcmp(input->head + 4, "1AY&SY", 6))
        return FORMAT_BZIP2;
    if (input_starts_with(input, "\3757zXZ"))
        return FORMAT_XZ;
    if (input_starts_with(input, "\x28\xB5\x2F\xFD"))
        return FORMAT_ZSTD;
    if (starts_as_pickle(input))
        return FORMAT_PICKLE;
    return starts_as_faiss(input) ? FORMAT_FAISS : FORMAT_TEXT;
}

static enum file_format format_named(const struct input *input) {
    for (enum file_format format = FORMAT_TEXT; format < COUNT_OF(formats); format++)
        for (size_t i = 0; i < COUNT_OF(formats->extensions) && formats[format].extensions[i]; i++)
            if (input_is_named(input, formats[format].extensions[i]))
                return format;
    return FORMAT_TEXT;
}

bool may_be_text(const struct input *input) {
    for (size_t at = 0; at < input->head_bytes; at++)
        if (input->head[at] < ' ' && !isspace(input->head[at]))
            return false;
    return true;
}

/* A few raw bytes may lack control characters by chance, but hardly make a line of ASCII too. */
static bool starts_with_ascii_line(const struct input *input) {
    size_t at = input_starts_with(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (; at < input->head_bytes && isascii(input->head[at]); at++)
        if (input->head[at] == '\n' || input->head[at] == '\r')
            return true;
    return false;
}

enum file_format format_of(const struct input *input) {
    enum file_format proven = format_proven(input);
    if (proven != FORMAT_TEXT)
        return proven;

    enum file_format named = format_named(input);
    if (named >= FORMAT_FVECS && named <= FORMAT_IBIN)
        return named;

    enum file_format suggested = format_suggested(input);
    if (suggested != FORMAT_TEXT && !input_is_named(input, ".raw"))
        return suggested;

    /* Tables are saved under such names too, as by MATLAB's save -ascii. */
    bool may_name_table = named == FORMAT_MATRIX_MARKET ||
                          (named == FORMAT_RAW && starts_with_ascii_line(input)) ||
                          (formats[named].way_round && named != FORMAT_PICKLE);
    return may_name_table && may_be_text(input) ? FORMAT_TEXT : named;
}

enum file_format unpacked_format_of(struct input *input) {
    enum file_format format = format_of(input);
    if (format == FORMAT_GZIP && !input->is_gzipped && gzip_unpack(input))
        format = format_of(input);
    if (format == FORMAT_GZIP)
        input_fail(input, "is compressed with gzip twice; unpack it once with gunzip");
    if (format == FORMAT_INDEX && input->is_gzipped)
        input_fail(input, "is an index that is compressed with gzip; unpack it with gunzip");
    if (formats[format].way_round)
        input_fail(input, "is %s, which bitmill does not read; %s", formats[format].phrase,
                   formats[format].way_round);
    return format;
}
