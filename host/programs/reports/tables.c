/* Prints reports as aligned text. */
#include "tables.h"

#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    BAR_WIDTH = 20,
    FAILURES_SHOWN = 3
};

struct widths {
    int operation, variant, label;
};

static struct widths measure_columns(const struct report *report) {
    size_t operation = strlen("bitextract"), variant = strlen("variant"), label = strlen("case");
    for (size_t i = 0; i < report->count; i++) {
        const struct outcome *outcome = &report->results[i].outcome;
        operation = larger(operation, strlen(outcome->operation));
        variant = larger(variant, strlen(outcome->variant));
        label = larger(label, strlen(shown_label(outcome).text));
    }
    return (struct widths){(int)operation, (int)variant, (int)label};
}

static void print_heading(FILE *file, const struct report *report) {
    const bitmill_device_info *device = &report->device;
    fprintf(file, "%s  %s (%s, driver %s), seed %" PRIu64 "\n\n", device->index, device->name,
            device->platform, device->driver, report->seed);
}

static void print_replay(FILE *file, const struct report *report) {
    if (count_verdicts(report, 0, report->count, FAILED))
        fprintf(file, "Add --seed %" PRIu64 " to replay the failures.\n", report->seed);
}

static void print_variant(FILE *file, const struct report *report, size_t first, size_t end,
                          struct widths widths) {
    const struct outcome *head = &report->results[first].outcome;
    size_t passed = count_verdicts(report, first, end, PASSED),
           failed = count_verdicts(report, first, end, FAILED);
    fprintf(file, "%-*s  %-*s  %6zu  ", widths.operation, head->operation, widths.variant,
            head->variant, passed + failed);
    if (failed)
        fprintf(file, "FAILED %zu\n", failed);
    else if (!passed || (end - first == 1 && head->error.message[0]))
        fprintf(file, "%s: %s\n", passed ? "ok" : "skipped", head->error.message);
    else
        fputs("ok\n", file);
    for (size_t i = first, shown = 0; i < end && shown < FAILURES_SHOWN; i++) {
        const struct outcome *outcome = &report->results[i].outcome;
        if (outcome->verdict == FAILED) {
            fprintf(file, "    %s: %s\n", outcome->label, outcome->error.message);
            shown++;
        }
    }
}

void print_check_table(FILE *file, const struct report *report) {
    struct widths widths = measure_columns(report);
    print_heading(file, report);
    fprintf(file, "%-*s  %-*s  %6s  %s\n", widths.operation, "operation", widths.variant, "variant",
            "cases", "result");
    for (size_t first = 0, end = 0; first < report->count; first = end) {
        const struct outcome *head = &report->results[first].outcome;
        while (end < report->count && report->results[end].outcome.operation == head->operation &&
               !strcmp(report->results[end].outcome.variant, head->variant))
            end++;
        print_variant(file, report, first, end, widths);
    }
    fprintf(file, "\nCases: %zu passed, %zu failed, %zu skipped.\n",
            count_verdicts(report, 0, report->count, PASSED),
            count_verdicts(report, 0, report->count, FAILED),
            count_verdicts(report, 0, report->count, SKIPPED));
    print_replay(file, report);
}

static void print_share(FILE *file, double share, enum ceiling ceiling) {
    char bar[BAR_WIDTH + 1] = "";
    size_t filled = (size_t)lround(fmin(share, 1) * BAR_WIDTH);
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', filled);
    if (share < 2)
        fprintf(file, "  %s %4.0f%% of %s", bar, 100 * share, ceiling_name(ceiling));
    else
        fprintf(file, "  %s %4.*fx %s", bar, share < 100, share, ceiling_name(ceiling));
}

static void print_change(FILE *file, const struct result *result) {
    const char *verdict = result->is_too_noisy       ? "TOO NOISY to judge: "
                          : result->change == SLOWER ? "SLOWER: "
                                                     : "";
    fprintf(file, ", %s%+.1f%% time", verdict,
            100 * (result->outcome.timing.seconds / result->baseline_seconds - 1));
    if (strcmp(result->baseline_variant, result->outcome.variant) != 0)
        fprintf(file, " against %s", result->baseline_variant);
    if (result->retimings)
        fprintf(file, " (best of %u timings)", result->retimings + 1);
}

static void print_measurement(FILE *file, const struct report *report,
                              const struct result *result) {
    const struct outcome *outcome = &result->outcome;
    fprintf(file, "%9s %5.1f%%", format_seconds(outcome->timing.seconds).text,
            100 * outcome->timing.spread);
    if (outcome->rate > 0)
        fprintf(file, "  %12s", format_rate(outcome->rate, outcome->unit).text);
    if (share_of_ceiling(report, result) > 0)
        print_share(file, share_of_ceiling(report, result), result->ceiling);
    if (explain_excess(report, result))
        fprintf(file, ", %s", explain_excess(report, result));
    else if (may_fit_in_cache(report, result) && result->ceiling && result->ceiling != FP32_CEILING)
        fputs(", may be cached", file);
    if (outcome->timing.by_wall_clock && outcome->rate > 0)
        fputs(", wall clock", file);
    if (outcome->comparison.hits_expected)
        fprintf(file, ", recall %.3f", recall_of(&outcome->comparison));
    double streamed_bytes = (double)outcome->index.streamed_bytes;
    if (streamed_bytes > 0)
        fprintf(file, ", streams %s",
                format_rate(streamed_bytes / outcome->timing.seconds, "B/s").text);
    if (outcome->index.seconds > 0)
        fprintf(file, ", index built in %s", format_seconds(outcome->index.seconds).text);
    if (result->change != NOT_COMPARED)
        print_change(file, result);
}

static void print_footer(FILE *file, const struct report *report) {
    double build = 0, upload = 0;
    size_t regressions = 0, too_noisy = 0;
    for (size_t i = 0; i < report->count; i++) {
        build += report->results[i].outcome.build_seconds;
        upload += report->results[i].outcome.upload_seconds;
        regressions += is_regression(&report->results[i]) && !report->results[i].is_too_noisy;
        too_noisy += report->results[i].is_too_noisy;
    }
    const char *lead = "\nCeilings measured here: ";
    for (enum ceiling ceiling = READ_CEILING; ceiling < CEILING_END; ceiling++) {
        if (report->ceilings[ceiling] > 0) {
            fprintf(
                file, "%s%s %s", lead, ceiling_name(ceiling),
                format_rate(report->ceilings[ceiling], ceiling == FP32_CEILING ? "FLOP/s" : "B/s")
                    .text);
            lead = ", ";
        }
    }
    fprintf(file,
            "\nEach result was verified before it was timed. Not in the times: builds %s, uploads "
            "%s.\n",
            format_seconds(build).text, format_seconds(upload).text);
    if (regressions)
        fprintf(file, "Slower than the baseline, or missing: %zu.\n", regressions);
    if (too_noisy)
        fprintf(file,
                "Too noisy to judge, and so not passed: %zu. Try again when the machine is idle.\n",
                too_noisy);
    print_replay(file, report);
}

static bool has_shares(const struct report *report) {
    for (size_t i = 0; i < report->count; i++)
        if (share_of_ceiling(report, &report->results[i]) > 0)
            return true;
    return false;
}

void print_rate_table(FILE *file, const struct report *report) {
    struct widths widths = measure_columns(report);
    print_heading(file, report);
    fprintf(file, "%-*s  %-*s  %-*s  %9s %6s  %12s%s\n", widths.operation, "operation",
            widths.variant, "variant", widths.label, "case", "median", "spread", "rate",
            has_shares(report) ? "  share of the ceiling" : "");
    for (const struct result *result = report->results; result < report->results + report->count;
         result++) {
        const struct outcome *outcome = &result->outcome;
        if (result > report->results && (result->axis != result[-1].axis ||
                                         (result->axis && result->ceiling != result[-1].ceiling)))
            fputc('\n', file);
        fprintf(file, "%-*s  %-*s  %-*s  ", widths.operation, outcome->operation, widths.variant,
                outcome->variant, widths.label, shown_label(outcome).text);
        if (outcome->verdict != PASSED)
            fprintf(file, "%s: %s",
                    outcome->verdict == FAILED  ? "FAILED"
                    : result->change == MISSING ? "MISSING"
                                                : "skipped",
                    outcome->error.message);
        else if (result->zero_copy)
            fputs("zero-copy: the device works in the host's memory", file);
        else
            print_measurement(file, report, result);
        fputc('\n', file);
    }
    print_footer(file, report);
}
