/* Reading bitmill_context_options.devices. */
#include "basics.h"
#include "device.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t"

struct reader {
    const struct device *devices;
    size_t count;
    struct device_set *set;
    size_t items, weighted_items;
    bitmill_error *error;
};

static void take(struct reader *reader, const struct device *device, double weight) {
    struct device_set *set = reader->set;
    for (size_t i = 0; i < set->count; i++)
        if (set->devices[i] == device)
            REJECT(reader->error, "devices names %s (%s) twice", device->info.index,
                   device->info.name);
    if (set->count == MOST_DEVICES)
        REJECT(reader->error, "devices names more than %d; list fewer", MOST_DEVICES);
    if (reader->error->status)
        return;
    set->devices[set->count] = device;
    set->weights[set->count++] = weight;
}

static bool have_one_platform(const struct device *a, const struct device *b) {
    return strtoul(a->info.index, NULL, 10) == strtoul(b->info.index, NULL, 10);
}

/* `kind` is "cpu", "gpu", or empty for any. The strongest comes first. */
static void take_all(struct reader *reader, const char *kind, double weight) {
    const struct device *devices = reader->devices;
    const struct device *strongest = device_select(devices, reader->count, kind, reader->error);
    const struct device *cpu = device_select(devices, reader->count, "cpu", &(bitmill_error){0});
    if (!strongest)
        return;
    take(reader, strongest, weight);
    for (const struct device *device = devices; device < devices + reader->count; device++) {
        bool is_of_kind = !*kind || device->info.type == strongest->info.type;
        /* Every driver for CPUs lists the same cores. */
        bool repeats_cpu =
            cpu && device->info.type == BITMILL_DEVICE_CPU && !have_one_platform(device, cpu);
        if (device != strongest && is_of_kind && !repeats_cpu && !device->info.problem[0])
            take(reader, device, weight);
    }
}

static char *trim(char *text) {
    text += strspn(text, SPACES);
    for (size_t length = strlen(text); length > 0 && strchr(SPACES, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static double read_weight(struct reader *reader, const char *text) {
    const size_t most_digits = 9;
    size_t length = strlen(text);
    if (length == 0 || length > most_digits || strspn(text, "0123456789") < length)
        REJECT(reader->error,
               "devices has the weight '%s'; it must be a whole number of 1 to %zu digits", text,
               most_digits);
    reader->weighted_items++;
    return (double)strtoul(text, NULL, 10);
}

/* NAME or NAME=WEIGHT */
static void read_item(struct reader *reader, char *item) {
    const char *name = trim(strsep(&item, "="));
    double weight = item ? read_weight(reader, trim(item)) : 0;
    reader->items++;
    if (!*name) {
        REJECT(reader->error, "item %zu of devices is empty; give all, or a list such as 0:0,0:1",
               reader->items);
    } else if (!strcasecmp(name, "all")) {
        take_all(reader, "", weight);
    } else if (!strcasecmp(name, "cpu") || !strcasecmp(name, "gpu")) {
        take_all(reader, name, weight);
    } else {
        const struct device *device =
            device_select(reader->devices, reader->count, name, reader->error);
        if (device)
            take(reader, device, weight);
    }
}

bool device_select_set(const struct device *devices, size_t count, const char *list,
                       struct device_set *set, bitmill_error *error) {
    struct reader reader = {.devices = devices, .count = count, .set = set, .error = error};
    *set = (struct device_set){0};
    char *copy = allocate(error, strlen(list) + 1, 1);
    if (copy)
        memcpy(copy, list, strlen(list) + 1);
    for (char *rest = copy; rest && !error->status;)
        read_item(&reader, strsep(&rest, ","));
    free(copy);

    double total = 0;
    for (size_t i = 0; i < set->count; i++)
        total += set->weights[i];
    set->has_weights = reader.weighted_items > 0;
    if (set->has_weights && reader.weighted_items < reader.items)
        REJECT(error, "devices is '%s'; give a weight to every item, or to none", list);
    if (set->has_weights && total == 0)
        REJECT(error, "devices is '%s'; some weight must be above 0", list);
    return !error->status;
}
