#include "portions.h"

/* A search waits for the device with the most to do, which may have this much more than its due.
 * Two devices then take about ten turns each while an index grows tenfold. */
#define TOLERATED_EXCESS 1.125

enum {
    LOTS = 4096 /* in which the rows are dealt out */
};

/* Where a device would keep its next row, from best to worst. */
enum lodging {
    RESIDENT,
    CODE_RESIDENT,
    STREAMED,
};

static size_t rows_of(const struct portion *portion) {
    return portion->held + portion->added;
}

static enum lodging next_lodging(const struct portion *portion) {
    if (rows_of(portion) < portion->room)
        return RESIDENT;
    return rows_of(portion) < portion->code_room ? CODE_RESIDENT : STREAMED;
}

/* How many more rows it can lodge as well as the next. */
static size_t vacancies(const struct portion *portion) {
    const size_t limits[] = {
        [RESIDENT] = portion->room, [CODE_RESIDENT] = portion->code_room, [STREAMED] = SIZE_MAX};
    return limits[next_lodging(portion)] - rows_of(portion);
}

static double scan_time(const struct portion *portion, size_t more_rows) {
    return (double)(rows_of(portion) + more_rows) / portion->speed;
}

static bool is_better_for(size_t lot, const struct portion *a, const struct portion *b) {
    if (a->speed == 0 || b->speed == 0)
        return a->speed > 0;
    if (next_lodging(a) != next_lodging(b))
        return next_lodging(a) < next_lodging(b);
    return scan_time(a, lot) < scan_time(b, lot);
}

static struct portion *best_for(size_t lot, struct portion *portions, size_t count) {
    struct portion *best = portions;
    for (struct portion *portion = portions + 1; portion < portions + count; portion++)
        if (is_better_for(lot, portion, best))
            best = portion;
    return best;
}

static bool may_take_all(const struct portion *last, struct portion *portions, size_t count,
                         size_t rows) {
    double all_rows = (double)rows, all_speed = 0;
    for (size_t i = 0; i < count; i++) {
        all_rows += (double)portions[i].held;
        all_speed += portions[i].speed;
    }
    return last->held > 0 && last->speed > 0 && vacancies(last) >= rows &&
           next_lodging(last) == next_lodging(best_for(rows, portions, count)) &&
           scan_time(last, rows) <= TOLERATED_EXCESS * all_rows / all_speed;
}

void apportion(struct portion *portions, size_t count, size_t last, size_t rows) {
    if (may_take_all(&portions[last], portions, count, rows)) {
        portions[last].added = rows;
        return;
    }
    size_t lot = divide_up(rows, LOTS);
    while (rows > 0) {
        struct portion *best = best_for(lot, portions, count);
        size_t taken = smaller(smaller(lot, rows), vacancies(best));
        best->added += taken;
        rows -= taken;
    }
}
