/* The table of file formats, and the signatures that identify them. */
#include "format.h"

#include "basics.h"
#include "fpb.h"
#include "gzip.h"
#include "little_endian.h"
#include "npy.h"
#include "vector_files.h"

#include <bitmill/index_file.h>

#include <ctype.h>
#include <string.h>

/* Python code in a conversion hint goes between backquotes, where the tests find it and run it. */
#define MAKE_AN_INDEX                                                                              \
    "in Python, make an index of it with `bitmill.Index.from_file(path).save(out)`"

static const struct {
    const char *phrase;
    const char *extensions[3];
    const char *conversion_hint; /* the hint for a format that is refused */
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
    [FORMAT_F16BIN] = {"an .f16bin file", {".f16bin"}},
    [FORMAT_U8BIN] = {"a .u8bin file", {".u8bin"}},
    [FORMAT_I8BIN] = {"an .i8bin file", {".i8bin"}},
    [FORMAT_IBIN] = {"an .ibin file", {".ibin"}},
    [FORMAT_GROUND_TRUTH] = {"big-ann's ground truth"},
    [FORMAT_MATRIX_MARKET] = {"a Matrix Market file", {".mtx"}},
    [FORMAT_RAW] = {"raw bytes", {".bin", ".raw"}},
    [FORMAT_HDF5] =
        {"an HDF5 file",
         {".h5", ".hdf5"},
         MAKE_AN_INDEX
         ", or an array of one dataset with `numpy.save(out, h5py.File(path)[name][:])`"},
    [FORMAT_FPSIM2] = {"an FPSim2 database", {0}, MAKE_AN_INDEX},
    [FORMAT_PARQUET] = {"a Parquet file",
                        {".parquet"},
                        MAKE_AN_INDEX
                        ", or an array of one column with "
                        "`numpy.save(out, numpy.stack(pandas.read_parquet(path)[name]))`"},
    [FORMAT_ARROW] = {"an Arrow or Feather file", {".arrow", ".feather"}, MAKE_AN_INDEX},
    [FORMAT_MATLAB] =
        {"a MATLAB file",
         {".mat"},
         "in Python, save one variable with `numpy.save(out, scipy.io.loadmat(path)[name])`"},
    [FORMAT_MATLAB_HDF5] =
        {"a MATLAB file of version 7.3",
         {0},
         "in Python, save one variable with `numpy.save(out, h5py.File(path)[name][:].T)`"},
    [FORMAT_PICKLE] = {"a Python pickle",
                       {".pkl", ".pickle", ".joblib"},
                       "if you trust it, save its array in Python with `numpy.save(out, "
                       "numpy.load(path, allow_pickle=True))`"},
    [FORMAT_FAISS] = {"a FAISS index", {".faiss"}, MAKE_AN_INDEX},
    [FORMAT_SQLITE] = {"an SQLite database",
                       {".sqlite", ".sqlite3"},
                       "in Python, save the float32 blobs that a query selects with "
                       "`numpy.save(out, [numpy.frombuffer(b, 'f4') for b, in "
                       "sqlite3.connect(path).execute(query)])`"},
    [FORMAT_DUCKDB] = {"a DuckDB database", {".duckdb"}, "export the table as CSV"},
    [FORMAT_JSON] = {"one JSON document",
                     {0},
                     "in Python, turn its list into JSON Lines with "
                     "`Path(out).write_text('\\n'.join(map(json.dumps, "
                     "json.loads(Path(path).read_bytes()))))`"},
    [FORMAT_WORD2VEC] = {"in word2vec's binary format", {0}, "save it in the text format"},
    [FORMAT_GGUF] = {"a GGUF model", {".gguf"}, "save the tensor as a .npy file"},
    [FORMAT_XLS] = {"an Excel 97 workbook or another old Office file", {".xls"}, "save it as CSV"},
    [FORMAT_BZIP2] = {"compressed with bzip2", {".bz2"}, "unpack it with bunzip2"},
    [FORMAT_XZ] = {"compressed with xz", {".xz"}, "unpack it with unxz"},
    [FORMAT_ZSTD] = {"compressed with Zstandard", {".zst"}, "unpack it with unzstd"},
};

const char *format_phrase(enum file_format format) {
    return formats[format].phrase;
}

struct element_type type_of_vectors(enum file_format format) {
    switch (format) {
    case FORMAT_FVECS:
    case FORMAT_FBIN:
        return FLOAT_TYPE(4);
    case FORMAT_F16BIN:
        return FLOAT_TYPE(2);
    case FORMAT_IVECS:
    case FORMAT_IBIN:
        return SIGNED_TYPE(4);
    case FORMAT_I8BIN:
        return SIGNED_TYPE(1);
    default:
        return UNSIGNED_TYPE(1);
    }
}

static bool head_holds(const struct input *input, const char *text, size_t bytes) {
    return memmem(input->head, input->head_bytes, text, bytes) != NULL;
}

/* Looks at every early line. Otherwise a title above the banner would make the file a table. */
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

/* A .safetensors file starts with the length of its header, and then the header, a JSON object. */
static bool starts_as_safetensors(const struct input *input) {
    return input->head_bytes >= 10 && little_u64(input->head) <= UINT32_MAX &&
           little_u64(input->head) >= 2 && !memcmp(input->head + 8, "{\"", 2);
}

/* Recognises signatures that are too long to occur by chance. */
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
        return head_holds(input, "PYTABLES", 8) && head_holds(input, "\0fp_id\0", 7) ? FORMAT_FPSIM2
                                                                                     : FORMAT_HDF5;
    if (input_starts_with(input, "MATLAB 5.0 MAT-file"))
        return FORMAT_MATLAB;
    if (input_starts_with(input, "MATLAB 7.3 MAT-file"))
        return FORMAT_MATLAB_HDF5;
    if (input_starts_with(input, "SQLite format 3") && !may_be_text(input))
        return FORMAT_SQLITE;
    if (input_starts_with(input, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"))
        return FORMAT_XLS;
    return has_matrix_market_banner(input) ? FORMAT_MATRIX_MARKET : FORMAT_TEXT;
}

/* A pickle starts with PROTO, a version, and a valid first opcode (from version 4 on, usually
 * FRAME). */
static bool starts_as_pickle(const struct input *input) {
    const unsigned char *head = input->head;
    return input->head_bytes >= 3 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5 &&
           head[2] != 0 && strchr("\x95\x8A}](c", head[2]);
}

/* A FAISS index starts with four characters, of which the second is its family, and then the
 * dimension. */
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

/* Recognises a JSON list of lists or objects, or a list that continues on the next line. */
static bool starts_as_json(const struct input *input) {
    char start[32] = "";
    memcpy(start, input->head, sizeof start - 1);
    const char *next = start + 1 + strspn(start + 1, " \r\n\t");
    return *start == '[' && *next && may_be_text(input) &&
           ((strchr("[{", *next) && next[1] && strchr("\" \r\n-0123456789", next[1])) ||
            strchr("\r\n", start[1]));
}

/* Binary word2vec has a line of two counts, and then words that are each followed by floats. */
static bool starts_as_word2vec(const struct input *input) {
    char start[32] = "";
    memcpy(start, input->head, sizeof start - 1);
    size_t words = strspn(start, "0123456789");
    size_t dimensions = start[words] == ' ' ? strspn(start + words + 1, "0123456789") : 0;
    size_t controls = 0; /* word vectors in text may have a few among their words */
    for (size_t at = 0; at < input->head_bytes; at++)
        controls += input->head[at] < ' ' && !isspace(input->head[at]);
    return words > 0 && dimensions > 0 && start[words + 1 + dimensions] == '\n' &&
           controls > input->head_bytes / 50;
}

/* Recognises short signatures, which the first bytes of a headerless file could match by chance. */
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
    if (input->head_bytes >= 16 && !memcmp(input->head + 8, "DUCK", 4) && input->head[15] == 0)
        return FORMAT_DUCKDB;
    if (input_starts_with(input, "GGUF") && little_u32(input->head + 4) < 16)
        return FORMAT_GGUF;
    if (starts_as_json(input))
        return FORMAT_JSON;
    if (starts_as_word2vec(input))
        return FORMAT_WORD2VEC;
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

static enum file_format format_of_name(const struct input *input) {
    for (enum file_format format = FORMAT_TEXT; format < COUNT_OF(formats); format++)
        for (size_t i = 0; i < COUNT_OF(formats->extensions) && formats[format].extensions[i]; i++)
            if (input_is_named(input, formats[format].extensions[i]))
                return format;
    return FORMAT_TEXT;
}

enum file_format format_named(const char *path) {
    return format_of_name(&(struct input){.name = path});
}

bool may_be_text(const struct input *input) {
    for (size_t at = 0; at < input->head_bytes; at++)
        if (input->head[at] < ' ' && !isspace(input->head[at]))
            return false;
    return true;
}

/* A few raw bytes may lack control characters by chance, but will rarely form a line of ASCII. */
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

    enum file_format named = format_of_name(input);
    bool may_be_truth =
        named == FORMAT_IBIN || named == FORMAT_TEXT || input_is_named(input, ".bin");
    if (may_be_truth && is_ground_truth(input))
        return FORMAT_GROUND_TRUTH;
    if (holds_benchmark_vectors(named))
        return named;

    enum file_format suggested = format_suggested(input);
    if (suggested != FORMAT_TEXT && !input_is_named(input, ".raw"))
        return suggested;

    /* Tables are saved under such names too, as by MATLAB's save -ascii. */
    bool may_name_table = named == FORMAT_MATRIX_MARKET ||
                          (named == FORMAT_RAW && starts_with_ascii_line(input)) ||
                          (formats[named].conversion_hint && named != FORMAT_PICKLE);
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
    if (formats[format].conversion_hint)
        input_fail(input, "is %s, which is not read here; %s", formats[format].phrase,
                   formats[format].conversion_hint);
    return format;
}
