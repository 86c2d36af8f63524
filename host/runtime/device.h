/* Finding devices and reading what they can do. */
#ifndef DEVICE_H
#define DEVICE_H

#include "cpu_features.h"
#include "failure.h"

#include <bitmill/context.h>

/* Plain data, so that tests can make devices up. */
struct device {
    bitmill_device_info info;
    char platform_vendor[256];
    size_t max_group;
    size_t local_bytes;
    size_t image_width, image_height; /* 0 without images */
    unsigned clock_mhz;
    unsigned cpu_features;   /* the `enum cpu_feature` bits that its kernels may use */
    bool has_watchdog;       /* or might have one; a watchdog ends long launches */
    bool keeps_subnormals;   /* in fp32; otherwise it may flush them to zero */
    bool has_fma;            /* for fp32, in hardware; otherwise fma() is right but slow */
    bool has_fp64;           /* kernels may compute with doubles */
    bool cuts_loops;         /* it ends a work-item's loops after 65,535 iterations */
    bool compiles_at_launch; /* its driver leaves part of a build to a kernel's first launch */
    bool cannot_work;        /* not even if the user names it; `info.problem` says why */
    bool portable;           /* the user allows no vendor code */
};

/* `wanted` bytes, capped at what one chunk of an operand or one scratch buffer should take. */
static inline size_t device_budget(const struct device *device, size_t wanted) {
    const bitmill_device_info *info = &device->info;
    return smaller(wanted, smaller(info->max_allocation_bytes, info->memory_bytes / 8));
}

/* Whether both vendor strings are NVIDIA's. PoCL's CUDA back end and rusticl name NVIDIA as the
 * device's vendor only, and inline PTX can abort their compilers. */
bool device_takes_ptx(const struct device *device);

/* A query that fails becomes the device's `info.problem`. */
struct device device_read(cl_device_id id);

/* All devices in the order of their platforms, for the caller to free. NULL on failure. */
struct device *device_list(size_t *count, bitmill_error *error);

/* Reads one device by its handle, which may be a sub-device's. */
bool device_describe(cl_device_id id, struct device *device, bitmill_error *error);

/* The device that `spec` asks for, as bitmill_context_options.device describes. NULL on failure. */
const struct device *device_select(const struct device *devices, size_t count, const char *spec,
                                   bitmill_error *error);

enum {
    MOST_DEVICES = 32 /* of one context */
};

struct device_set {
    size_t count;
    const struct device *devices[MOST_DEVICES];
    bool has_weights;
    double weights[MOST_DEVICES];
};

/* The devices that `list` asks for, as bitmill_context_options.devices describes. */
bool device_select_set(const struct device *devices, size_t count, const char *list,
                       struct device_set *set, bitmill_error *error);

/* Fails, with the reason, for a device that cannot work. */
bool device_check_usable(const struct device *device, bitmill_error *error);

#endif
