/* The devices of all platforms. */
#include "device.h"
#include "platforms.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns the number of devices read, which is 0 if the platform fails to list them. */
static size_t read_platform(cl_platform_id platform, cl_uint number, struct device *devices,
                            cl_uint count, bitmill_error *error) {
    cl_device_id *ids = count > 0 ? allocate(error, count, sizeof(cl_device_id)) : NULL;
    if (!ids || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids, NULL) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < count; i++) {
        devices[i] = device_read(ids[i]);
        snprintf(devices[i].info.index, sizeof devices[i].info.index, "%u:%u", number, i);
    }
    free(ids);
    return count;
}

struct device *device_list(size_t *count, bitmill_error *error) {
    struct platforms platforms = list_platforms(error);
    cl_uint counts[MOST_PLATFORMS] = {0};
    size_t room = 0;
    for (cl_uint p = 0; p < platforms.count; p++) {
        counts[p] = count_devices(platforms.ids[p]);
        room += counts[p];
    }
    struct device *devices = allocate(error, room, sizeof *devices);
    *count = 0;
    for (cl_uint p = 0; p < platforms.count && !error->status; p++)
        *count += read_platform(platforms.ids[p], p, devices + *count, counts[p], error);
    if (!error->status)
        return devices;
    free(devices);
    *count = 0;
    return NULL;
}

bool device_describe(cl_device_id id, struct device *device, bitmill_error *error) {
    size_t count = 0, at = 0;
    struct device *devices = device_list(&count, error);
    if (!devices)
        return false;
    while (at < count && devices[at].info.id != id)
        at++;
    *device = at < count ? devices[at] : device_read(id);
    free(devices);
    return true;
}

bitmill_status bitmill_device_count(size_t *count, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (count)
        free(device_list(count, &outcome));
    else
        REJECT(&outcome, "count is NULL");
    return conclude(&outcome, error);
}

bitmill_status bitmill_device_describe(size_t position, bitmill_device_info *info,
                                       bitmill_error *error) {
    bitmill_error outcome = {0};
    size_t count = 0;
    struct device *devices = device_list(&count, &outcome);
    if (position < count)
        export_struct(&devices[position].info, sizeof *info, info, "info", &outcome);
    else
        REJECT(&outcome, "position is %zu; it must be below the device count, %zu", position,
               count);
    free(devices);
    return conclude(&outcome, error);
}
