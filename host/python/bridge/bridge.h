/* What the Python package calls besides the public API: the readers, encodings and cutoffs of
 * host/intake/, and the loops that would be slow in Python. Not installed, and free to change. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include "../../intake/settings.h"

#include <bitmill/bitmill.h>

/* The error and the notes of a reader. Zero this struct before the call. */
typedef struct bridge_messages {
    bool wants_notes;
    char error[1024];
    char notes[4096]; /* one on each line */
} bridge_messages;

/* A file, or an array in C order and the host's byte order, which is never written to. */
typedef struct bridge_source {
    const char *name; /* the file's path, or what messages call the array */
    bool is_file;
    const void *data;
    char kind; /* NumPy's dtype.kind */
    unsigned item_bytes;
    unsigned rank; /* 1 to 3 */
    size_t extents[3];
    size_t fingerprint_bits;  /* if not 0, each row packs this many bits, as in FPS */
    bool is_hashes;           /* those bytes are numbers instead, from the high bit down */
    const char *column_names; /* consecutive NUL-terminated strings, or NULL */
    bool is_mapped;           /* the array is in a mapped file, and may be larger than RAM */
    bool ignores_ids;         /* the caller will not use a table's own ids */
} bridge_source;

/* A source, converted to the form that the library takes. Zero this struct before the call, and
 * free it even if the call fails. */
typedef struct bridge_rows {
    bitmill_index_args args;
    const bitmill_index_file *file; /* in place of `args`, if the source was an index */
    enum encoding encoding;
    struct collection *collection;
} bridge_rows;

BITMILL_API void bridge_free_rows(bridge_rows *rows);

BITMILL_API const char *bridge_encoding_name(enum encoding encoding);

/* "parquet", "arrow", "hdf5" or "faiss" for a file that Python reads through that format's own
 * library, and "" for any other. Nothing is read from a pipe, which could not be read again. */
BITMILL_API const char *bridge_foreign_format(const char *path);

BITMILL_API bitmill_status bridge_read_database(const bridge_source *source,
                                                const struct row_settings *settings,
                                                bridge_rows *rows, bridge_messages *messages);

/* How an index's own rows were read, which decides how its queries and new rows are read. */
typedef struct bridge_model {
    enum encoding encoding;
    char kind; /* of the source's elements */
    unsigned item_bytes;
    struct scoring scoring;
    const char *fingerprint_type; /* from #type, or empty */
    const char *column_names;     /* separated by tabs, or NULL */
    struct collection *collection;
} bridge_model;

/* Zero the model before the call, and free it even if the call fails. It is valid only while the
 * index exists. */
BITMILL_API bitmill_status bridge_recall_model(bitmill_context *context, bitmill_index *index,
                                               bridge_model *model, bridge_messages *messages);
BITMILL_API void bridge_free_model(bridge_model *model);

BITMILL_API bitmill_status bridge_read_queries(const bridge_model *model,
                                               const bridge_source *source,
                                               const struct row_settings *settings,
                                               bridge_rows *rows, bridge_messages *messages);

BITMILL_API bitmill_status bridge_read_new_rows(const bridge_model *model,
                                                const bridge_source *source,
                                                const struct row_settings *settings,
                                                bridge_rows *rows, bridge_messages *messages);

/* Converts a matrix to bytes of `*type`. If `*type` is 0, it is set to the narrowest type that
 * holds the values. */
BITMILL_API bitmill_status bridge_read_integers(const bridge_source *source, bitmill_int_type *type,
                                                bridge_rows *rows, bridge_messages *messages);

BITMILL_API bitmill_status bridge_read_criteria(const struct criteria_settings *settings,
                                                const struct scoring *usual,
                                                struct criteria *criteria,
                                                bridge_messages *messages);

/* Hits as two arrays. Scores are int32_t for Hamming, double for the other metrics of bits, and
 * float for vectors. A missing hit has row -1 and the worst score of its type. */
typedef struct bridge_hits {
    void *scores;
    int64_t *rows;
    size_t count;
} bridge_hits;

/* Reads `count` queries and searches in one step, with default settings and no progress. Returns
 * false on any problem. The caller then takes the general path, which gives the message. */
BITMILL_API bool bridge_fast_search(const bridge_model *model, const struct criteria *criteria,
                                    const bitmill_filter *filter, const void *queries, char kind,
                                    unsigned item_bytes, size_t count, size_t width, void *scores,
                                    void *rows);

/* Reads one row and adds or upserts it in one step, with default settings. `id` may be NULL. If the
 * row cannot be read that way, the call succeeds and leaves `*changed` NULL. The caller then takes
 * the general path. */
BITMILL_API bitmill_status bridge_fast_insert(bitmill_context *context, bitmill_index *index,
                                              const void *row, char kind, unsigned item_bytes,
                                              size_t count, size_t width, const char *id,
                                              bool replaces, bitmill_index **changed,
                                              const bitmill_call *call, bitmill_error *error);

enum {
    BRIDGE_NO_ROW = -1,
    BRIDGE_UNDECIDED = -2 /* several rows have the id, or the lookup failed */
};

/* The number of the only row that has the id, or one of the values above. */
BITMILL_API int64_t bridge_row_with_id(const bitmill_index *index, const char *id);

/* Lists all hits, query after query. Zero `hits` before the call, and free it even if the call
 * fails. */
BITMILL_API bitmill_status bridge_range_search(bitmill_context *context,
                                               const bitmill_search_args *args, bridge_hits *hits,
                                               const bitmill_call *call, bitmill_error *error);
BITMILL_API void bridge_free_hits(bridge_hits *hits);

/* bridge_range_search in two steps, so that hits can be merged in between. bridge_list_hits gives a
 * list of bitmill_hit or bitmill_float_hit, and bridge_split_hits copies such a list to the
 * caller's arrays. */
typedef struct bridge_list {
    void *hits;
    size_t count;
} bridge_list;

BITMILL_API bitmill_status bridge_list_hits(bitmill_context *context,
                                            const bitmill_search_args *args, bridge_list *list,
                                            const bitmill_call *call, bitmill_error *error);
BITMILL_API void bridge_free_list(bridge_list *list);
BITMILL_API void bridge_split_hits(bitmill_metric metric, const void *list,
                                   const bridge_hits *hits);

/* Finds connected components: roots[node] is the lowest node that `pairs` connect it to. */
BITMILL_API void bridge_find_roots(const int64_t *pairs, size_t pair_count, int64_t *roots,
                                   size_t node_count);

/* Fills the caller's arrays with the picks. */
BITMILL_API bitmill_status bridge_pick(bitmill_context *context, const bitmill_pick_args *args,
                                       const bridge_hits *hits, const bitmill_call *call,
                                       bitmill_error *error);

/* These functions run an operation on the calling thread. The operands must be in host memory at
 * offset 0, and every size must be given. If one returns false, call the library instead. */
BITMILL_API bool bridge_small_popcount(const bitmill_popcount_args *args);
BITMILL_API bool bridge_small_bitextract(const bitmill_bitextract_args *args);
BITMILL_API bool bridge_small_bitinsert(const bitmill_bitinsert_args *args);
BITMILL_API bool bridge_small_bitpack(const bitmill_bitpack_args *args);
BITMILL_API bool bridge_small_bitunpack(const bitmill_bitunpack_args *args);
BITMILL_API bool bridge_small_bsmad(const bitmill_bsmad_args *args);
BITMILL_API bool bridge_small_sgemm(const bitmill_sgemm_args *args);
BITMILL_API bool bridge_small_igemm(const bitmill_igemm_args *args);

/* bridge_on_progress takes a bridge_listener as its `user`, and limits how often `report` is
 * called. Each call into Python must wait for the GIL, which would slow down a short operation. */
typedef struct bridge_listener {
    bool (*report)(double fraction);
    double next_report_time;
} bridge_listener;

BITMILL_API bool bridge_on_progress(void *listener, double fraction);

#endif
