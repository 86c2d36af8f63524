/* Writes devices and reports as JSON. */
#include "json.h"

#include "text.h"

#define SET(object, key, type, value) json_object_set_new(object, key, json_##type(value))

json_t *device_json(const bitmill_device_info *device) {
    json_t *object = json_pack(
        "{ss ss ss ss sb ss ss si sI si}", "index", device->index, "name", device->name, "vendor",
        device->vendor, "driver", device->driver, "ptx", device->ptx, "platform", device->platform,
        "type", device_kind(device), "compute_units", (int)device->compute_units, "memory_bytes",
        (json_int_t)device->memory_bytes, "compute_capability", (int)device->compute_capability);
    if (device->problem[0])
        SET(object, "problem", string, device->problem);
    return object;
}

void print_json(FILE *file, const json_t *document) {
    json_dumpf(document, file, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    fputc('\n', file);
}

static void add_timing(json_t *object, const struct report *report, const struct result *result) {
    const struct outcome *outcome = &result->outcome;
    SET(object, "seconds", real, outcome->timing.seconds);
    SET(object, "spread", real, outcome->timing.spread);
    SET(object, "samples", integer, (json_int_t)outcome->timing.samples);
    SET(object, "clock", string, outcome->timing.by_wall_clock ? "wall" : "device");
    if (outcome->rate == 0)
        return;
    SET(object, "rate", real, outcome->rate);
    SET(object, "unit", string, outcome->unit);
    SET(object, "bytes", integer, (json_int_t)outcome->bytes);
    SET(object, "in_cache", boolean, may_fit_in_cache(report, result));
    SET(object, "build_seconds", real, outcome->build_seconds);
    SET(object, "upload_seconds", real, outcome->upload_seconds);
    if (outcome->index.seconds > 0) {
        SET(object, "index_seconds", real, outcome->index.seconds);
        SET(object, "index_bytes", integer, (json_int_t)outcome->index.device_bytes);
        SET(object, "code_bytes", integer, (json_int_t)outcome->index.code_bytes);
        SET(object, "streamed_bytes", integer, (json_int_t)outcome->index.streamed_bytes);
    }
    if (outcome->comparison.hits_expected)
        SET(object, "recall", real, recall_of(&outcome->comparison));
    if (share_of_ceiling(report, result) > 0) {
        SET(object, "ceiling", string, ceiling_name(result->ceiling));
        SET(object, "share", real, share_of_ceiling(report, result));
    }
    if (explain_excess(report, result))
        SET(object, "above_ceiling", string, explain_excess(report, result));
}

static json_t *result_json(const struct report *report, const struct result *result) {
    static const char *const changes[] = {
        [NOT_SLOWER] = "ok", [SLOWER] = "slower", [MISSING] = "missing"};
    const struct outcome *outcome = &result->outcome;
    const struct comparison *comparison = &outcome->comparison;
    json_t *object = json_pack("{ss ss ss}", "operation", outcome->operation, "variant",
                               outcome->variant, "case", outcome->label);
    if (outcome->verdict != SKIPPED)
        SET(object, "verified", boolean, outcome->verdict == PASSED);
    if (outcome->error.message[0])
        SET(object,
            outcome->verdict == SKIPPED  ? "skipped"
            : outcome->verdict == FAILED ? "error"
                                         : "note",
            string, outcome->error.message);
    if (comparison->failed)
        json_object_set_new(object, "mismatch",
                            json_pack("{sI ss ss}", "index", (json_int_t)comparison->index,
                                      "expected", comparison->expected, "actual",
                                      comparison->actual));
    if (outcome->timing.samples)
        add_timing(object, report, result);
    if (result->zero_copy)
        SET(object, "zero_copy", boolean, true);
    if (result->change != NOT_COMPARED)
        json_object_set_new(object, "baseline",
                            json_pack("{ss ss sf si sb}", "verdict", changes[result->change],
                                      "variant", result->baseline_variant, "seconds",
                                      result->baseline_seconds, "retimings", (int)result->retimings,
                                      "too_noisy", result->is_too_noisy));
    return object;
}

void print_report_json(FILE *file, const struct report *report) {
    json_t *results = json_array(), *ceilings = json_object();
    for (size_t i = 0; i < report->count; i++)
        json_array_append_new(results, result_json(report, &report->results[i]));
    for (enum ceiling ceiling = READ_CEILING; ceiling < CEILING_END; ceiling++)
        if (report->ceilings[ceiling] > 0)
            SET(ceilings, ceiling_name(ceiling), real, report->ceilings[ceiling]);
    json_t *document =
        json_pack("{si ss so sI so so}", "schema", SCHEMA, "version", bitmill_version(), "device",
                  device_json(&report->device), "seed", (json_int_t)report->seed, "ceilings",
                  ceilings, "results", results);
    print_json(file, document);
    json_decref(document);
}
