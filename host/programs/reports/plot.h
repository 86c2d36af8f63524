/* Reports as SVG: a curve for each sweep, and bars for the other rates, a chart for each unit. */
#ifndef PLOT_H
#define PLOT_H

#include "report.h"

void draw_report(FILE *file, const struct report *report);

#endif
