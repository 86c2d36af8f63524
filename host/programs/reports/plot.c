/* Draws a report as SVG. */
#include "plot.h"

#include "text.h"

#include <math.h>
#include <string.h>

#define PAGE_WIDTH 960.0
#define TITLE_HEIGHT 64.0
#define CURVE_HEIGHT 290.0
#define BAR_PITCH 22.0
#define LETTER_WIDTH 6.8 /* on average, in the widest of the usual fonts */
#define INK "#222"

static const char *const sweeps[] = {"offset", "stride", "size", "latency"};
static const char *const units[] = {"B/s", "FLOP/s", "OP/s", "pair/s", "row/s", "pick/s"};
static const char *const colours[CEILING_END] = {"#777", "#0072b2", "#d55e00", "#009e73",
                                                 "#7b5ea7"};

struct box {
    double left, top, width, height;
};

/* A rate axis from zero, in round steps. */
struct scale {
    double step, unit_value;
    int steps;
    const char *prefix;
};

static struct scale scale_for(double highest) {
    struct scale scale = {.step = pow(10, floor(log10(highest / 4)))};
    scale.step *= highest / scale.step > 30   ? 10
                  : highest / scale.step > 12 ? 5
                  : highest / scale.step > 6  ? 2
                                              : 1;
    scale.steps = (int)ceil(highest / scale.step);
    scale.prefix = rate_prefix(highest, &scale.unit_value);
    return scale;
}

static double along(struct scale scale, double rate, double length) {
    return rate / (scale.step * scale.steps) * length;
}

static void text(FILE *file, double x, double y, const char *attributes, const char *words) {
    fprintf(file, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (; *words; words++)
        fprintf(file, strchr("<>&'\"", *words) ? "&#%d;" : "%c", *words);
    fputs("</text>\n", file);
}

static void line(FILE *file, double x1, double y1, double x2, double y2, const char *colour) {
    fprintf(file, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s'/>\n", x1, y1, x2, y2, colour);
}

static struct phrase tick_label(struct scale scale, int step) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%g", step * scale.step / scale.unit_value);
    return phrase;
}

static struct phrase axis_label(struct scale scale, const char *unit) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "rate (%s%s)", scale.prefix, unit);
    return phrase;
}

static bool is_latency(const char *chart) {
    return chart && !strcmp(chart, "latency");
}

/* The plotted value of a result: its rate, or its latency in nanoseconds. */
static double value_of(const struct result *result) {
    return is_latency(result->axis) ? result->outcome.timing.seconds * 1e9 : result->outcome.rate;
}

/* A chart shows the results of one sweep, or the results in one unit that belong to no sweep. */
static bool is_in(const struct result *result, const char *chart) {
    return value_of(result) > 0 &&
           !strcmp(result->axis ? result->axis : result->outcome.unit, chart);
}

/* Loops over the chart's results, as `result`. */
#define FOR_CHART(report, chart)                                                                   \
    for (const struct result *result = (report)->results;                                          \
         result < (report)->results + (report)->count; result++)                                   \
        if (is_in(result, chart))

static size_t chart_size(const struct report *report, const char *chart, double *highest) {
    size_t count = 0;
    *highest = 0;
    FOR_CHART(report, chart) {
        *highest = fmax(*highest, value_of(result));
        count++;
    }
    return count;
}

/* Returns a point's rank on the x axis. Points are spaced evenly, because positions mostly
 * double. */
static size_t positions_below(const struct report *report, const char *sweep, size_t position) {
    size_t count = 0;
    FOR_CHART(report, sweep)
        count += result->ceiling == READ_CEILING && result->position < position;
    return count;
}

static void draw_series(FILE *file, const struct report *report, const char *sweep,
                        enum ceiling series, struct box box, struct scale scale) {
    size_t slots = positions_below(report, sweep, SIZE_MAX);
    bool sizes = !strcmp(sweep, "size") || is_latency(sweep);
    double last_x = NAN, last_y = NAN;
    for (size_t slot = 0; slot < slots; slot++) {
        FOR_CHART(report, sweep) {
            if (result->ceiling != series ||
                positions_below(report, sweep, result->position) != slot)
                continue;
            double x = box.left + ((double)slot + 0.5) / (double)slots * box.width;
            double y = box.top + box.height - along(scale, value_of(result), box.height);
            if (!isnan(last_x))
                line(file, last_x, last_y, x, y, colours[series]);
            fprintf(file, "<circle cx='%.1f' cy='%.1f' r='3' fill='%s'/>\n", x, y, colours[series]);
            last_x = x;
            last_y = y;
            struct phrase label = format_bytes(result->position);
            if (!sizes)
                snprintf(label.text, sizeof label.text, "%zu", result->position);
            if (series == READ_CEILING && slot % divide_up(slots, sizes ? 10 : 12) == 0)
                text(file, x, box.top + box.height + 17, "text-anchor='middle'", label.text);
        }
    }
    if (!isnan(last_x)) {
        char attributes[64];
        snprintf(attributes, sizeof attributes, "text-anchor='end' font-weight='bold' fill='%s'",
                 colours[series]);
        text(file, box.left + box.width - (series == READ_CEILING && !sizes ? 50 : 0), box.top - 12,
             attributes, ceiling_name(series));
    }
}

static void draw_sweep(FILE *file, const struct report *report, const char *sweep,
                       struct box area) {
    double highest = 0;
    if (chart_size(report, sweep, &highest) == 0)
        return;
    struct scale scale = scale_for(highest);
    if (is_latency(sweep))
        scale.unit_value = 1;
    struct box box = {area.left + 76, area.top + 34, area.width - 100, area.height - 90};
    bool sizes = !strcmp(sweep, "size") || is_latency(sweep);
    char words[96];
    snprintf(words, sizeof words, "Single floats, by %s", sweep);
    text(file, box.left, box.top - 12, "font-weight='bold'",
         is_latency(sweep) ? "Latency of one load, by working set"
         : sizes           ? "Repeated reads, by working set"
                           : words);
    snprintf(words, sizeof words, "%s (floats)", sweep);
    text(file, box.left + box.width / 2, box.top + box.height + 38, "text-anchor='middle'",
         sizes ? "working set" : words);
    snprintf(words, sizeof words, "text-anchor='middle' transform='rotate(-90 %.1f %.1f)'",
             area.left + 26, box.top + box.height / 2);
    text(file, area.left + 26, box.top + box.height / 2, words,
         is_latency(sweep) ? "time (ns)" : axis_label(scale, "B/s").text);
    for (int step = 0; step <= scale.steps; step++) {
        double y = box.top + box.height - box.height * step / scale.steps;
        line(file, box.left, y, box.left + box.width, y, step ? "#e2e2e2" : INK);
        text(file, box.left - 7, y + 4, "text-anchor='end'", tick_label(scale, step).text);
    }
    fputs("<g stroke-width='2'>\n", file);
    draw_series(file, report, sweep, READ_CEILING, box, scale);
    draw_series(file, report, sweep, WRITE_CEILING, box, scale);
    fputs("</g>\n", file);
}

static double bars_height(const struct report *report, const char *unit) {
    size_t count = chart_size(report, unit, &(double){0});
    return count ? (double)count * BAR_PITCH + 64 : 0;
}

static void name_bar(const struct report *report, const struct result *result, char name[200]) {
    const struct outcome *outcome = &result->outcome;
    const char *excess = explain_excess(report, result);
    snprintf(name, 200, "%.16s %.100s (%s%s%.40s)", outcome->operation, shown_label(outcome).text,
             outcome->variant, excess ? "; " : "", excess ? excess : "");
}

/* The x coordinate at which all bars start, to the right of the longest name. */
static double bars_left(const struct report *report) {
    size_t letters = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        FOR_CHART(report, units[i]) {
            char name[200];
            name_bar(report, result, name);
            letters = larger(letters, strlen(name));
        }
    }
    return fmin(28 + (double)letters * LETTER_WIDTH, PAGE_WIDTH * 0.6);
}

/* The label names the ceiling, which explains the bar's colour. A white box hides the grid. */
static void label_bar(FILE *file, const struct report *report, const struct result *result,
                      double x, double y) {
    char words[160];
    struct phrase rate = format_rate(result->outcome.rate, result->outcome.unit);
    double share = share_of_ceiling(report, result);
    if (share > 0 && share != 1)
        snprintf(words, sizeof words, "%s, %.0f%% of %s", rate.text, 100 * share,
                 ceiling_name(result->ceiling));
    else
        snprintf(words, sizeof words, "%s", rate.text);
    fprintf(file, "<rect x='%.1f' y='%.1f' width='%.1f' height='15' fill='white'/>\n", x + 3,
            y + 3.5, (double)strlen(words) * LETTER_WIDTH);
    text(file, x + 6, y + 15, "", words);
}

static void draw_bars(FILE *file, const struct report *report, const char *unit, double top) {
    double highest = 0;
    size_t count = chart_size(report, unit, &highest);
    if (count == 0)
        return;
    struct scale scale = scale_for(highest);
    double left = bars_left(report);
    struct box box = {left, top + 8, PAGE_WIDTH - left - 190, (double)count * BAR_PITCH};
    for (int step = 0; step <= scale.steps; step++) {
        double x = box.left + box.width * step / scale.steps;
        line(file, x, box.top, x, box.top + box.height, step ? "#e2e2e2" : INK);
        text(file, x, box.top + box.height + 17, "text-anchor='middle'",
             tick_label(scale, step).text);
    }
    text(file, box.left + box.width / 2, box.top + box.height + 36, "text-anchor='middle'",
         axis_label(scale, unit).text);
    double y = box.top;
    FOR_CHART(report, unit) {
        const struct outcome *outcome = &result->outcome;
        double length = along(scale, outcome->rate, box.width);
        char name[200];
        name_bar(report, result, name);
        text(file, box.left - 8, y + 15, "text-anchor='end'", name);
        fprintf(file, "<rect x='%.1f' y='%.1f' width='%.1f' height='15' fill='%s'/>\n", box.left,
                y + 3.5, length, colours[result->ceiling]);
        label_bar(file, report, result, box.left + length, y);
        y += BAR_PITCH;
    }
}

void draw_report(FILE *file, const struct report *report) {
    bool has_sweeps = false;
    for (size_t i = 0; i < report->count; i++)
        has_sweeps |= report->results[i].axis != NULL;
    double top = TITLE_HEIGHT + (has_sweeps ? 3 * CURVE_HEIGHT : 0), height = top;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        height += bars_height(report, units[i]);

    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' viewBox='0 0 %.0f "
            "%.0f' "
            "font-family='sans-serif' font-size='12' fill='" INK "'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    char subtitle[600];
    snprintf(subtitle, sizeof subtitle, "%s, driver %s; bitmill %s", report->device.platform,
             report->device.driver, bitmill_version());
    text(file, 20, 30, "font-size='18' font-weight='bold'", report->device.name);
    text(file, 20, 50, "fill='#666'", subtitle);

    const struct box areas[COUNT_OF(sweeps)] = {
        {0, TITLE_HEIGHT, PAGE_WIDTH / 2, CURVE_HEIGHT},
        {PAGE_WIDTH / 2, TITLE_HEIGHT, PAGE_WIDTH / 2, CURVE_HEIGHT},
        {0, TITLE_HEIGHT + CURVE_HEIGHT, PAGE_WIDTH, CURVE_HEIGHT},
        {0, TITLE_HEIGHT + 2 * CURVE_HEIGHT, PAGE_WIDTH, CURVE_HEIGHT},
    };
    for (size_t i = 0; i < COUNT_OF(sweeps); i++)
        draw_sweep(file, report, sweeps[i], areas[i]);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        draw_bars(file, report, units[i], top);
        top += bars_height(report, units[i]);
    }
    fputs("</svg>\n", file);
}
