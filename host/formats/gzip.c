/* Unpacks gzip with inflate. zlib's gzread would silently drop data that follows a member, and
 * cannot start from bytes that were already read from a pipe. */
#include "gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define GZIP_WRAPPER 16 /* added to inflateInit2's window bits */

struct gzip {
    struct decoder decoder;
    z_stream stream;
    bool in_member, file_ended;
    const char *fault;
    unsigned char packed[64 * KIB];
};

static bool has_packed_bytes(struct gzip *gzip, struct input *input) {
    z_stream *stream = &gzip->stream;
    if (stream->avail_in == 0 && !gzip->file_ended) {
        stream->next_in = gzip->packed;
        stream->avail_in = (uInt)input_read_undecoded(input, gzip->packed, sizeof gzip->packed);
        gzip->file_ended = stream->avail_in < sizeof gzip->packed;
    }
    return stream->avail_in > 0;
}

/* A member may be followed only by another member, or by zero padding. */
static bool find_member(struct gzip *gzip, struct input *input) {
    z_stream *stream = &gzip->stream;
    for (; has_packed_bytes(gzip, input); stream->next_in++, stream->avail_in--) {
        if (*stream->next_in == (unsigned char)GZIP_MAGIC[0])
            return inflateReset(stream) == Z_OK;
        if (*stream->next_in != 0) {
            gzip->fault = "the gzip data is followed by bytes that are not gzip";
            break;
        }
    }
    return false;
}

static void inflate_some(struct gzip *gzip, struct input *input) {
    has_packed_bytes(gzip, input);
    int code = inflate(&gzip->stream, Z_NO_FLUSH);
    if (code == Z_STREAM_END)
        gzip->in_member = false;
    else if (code == Z_BUF_ERROR)
        gzip->fault = "the gzip data is truncated";
    else if (code == Z_MEM_ERROR)
        gzip->fault = "does not fit in memory";
    else if (code != Z_OK)
        gzip->fault = "the gzip data is damaged";
}

static size_t read_gzip(struct decoder *self, struct input *input, unsigned char *to,
                        size_t bytes) {
    struct gzip *gzip = (struct gzip *)self;
    z_stream *stream = &gzip->stream;
    stream->next_out = to;
    stream->avail_out = (uInt)smaller(bytes, GIB);
    while (stream->avail_out > 0 && !gzip->fault) {
        gzip->in_member = gzip->in_member || find_member(gzip, input);
        if (!gzip->in_member)
            break;
        inflate_some(gzip, input);
    }
    size_t got = (size_t)(stream->next_out - to);
    if (got == 0 && gzip->fault)
        input_fail(input, "%s", gzip->fault);
    return got;
}

static void close_gzip(struct decoder *self) {
    inflateEnd(&((struct gzip *)self)->stream);
    free(self);
}

bool gzip_unpack(struct input *input) {
    struct gzip *gzip = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK) {
        free(gzip);
        return input_fail(input, "does not fit in memory");
    }
    gzip->decoder = (struct decoder){read_gzip, close_gzip};
    gzip->stream.next_in = memcpy(gzip->packed, input->head, input->head_bytes);
    gzip->stream.avail_in = (uInt)input->head_bytes;
    gzip->file_ended = input->head_bytes < sizeof input->head;
    input->is_gzipped = true;
    input_decode(input, &gzip->decoder);
    return input_ok(input);
}
