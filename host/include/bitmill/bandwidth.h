/* Memory-bandwidth probes. One call is one probe: its bitmill_report gives the time. */
#ifndef BITMILL_BANDWIDTH_H
#define BITMILL_BANDWIDTH_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum bitmill_access {
    BITMILL_ACCESS_READ = 0,  /* adds the bits of each float read, as a uint32_t, to `checksum` */
    BITMILL_ACCESS_WRITE = 1, /* stores `value` */
    BITMILL_ACCESS_COPY = 2,
} bitmill_access;

/* With a stride, access i touches the one float (offset + i * stride) mod count, for each i with
 * i * stride < count, so that none is touched twice. Without one, all floats are touched in the
 * widest accesses that the device has, which gives its peak rate.
 *
 * A probe is not split into chunks, so host operands must fit in one allocation. */
typedef struct bitmill_bandwidth_args {
    size_t struct_size;
    bitmill_access access;
    float value;
    size_t count;               /* floats in `source` and in `destination` */
    size_t stride;              /* for reads and writes; default: peak rate */
    size_t offset;              /* needs a stride */
    size_t passes;              /* how often a peak read reads each float; default 1 */
    bitmill_input source;       /* for reads and copies */
    bitmill_output destination; /* for writes and copies */
    bitmill_output checksum;    /* for reads: one uint32_t, which is added to and wraps */
} bitmill_bandwidth_args;

BITMILL_API bitmill_status bitmill_bandwidth(bitmill_context *context,
                                             const bitmill_bandwidth_args *args,
                                             const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
