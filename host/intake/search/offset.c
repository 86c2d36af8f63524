/* Chooses each column's offset from the median of a sample of rows. */
#include "offset.h"

#include <math.h>
#include <stdlib.h>

#define MOST_SAMPLED_ROWS 255

/* A column within this many interquartile ranges of 0 would gain at most three bits from an
 * offset. */
#define NEAR_IN_SPREADS 8

/* From here on, float32 cannot hold every whole number. */
#define FLOAT32_WHOLE_LIMIT 0x1p24

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median of a sample of rows, or 0 for a column that is near the origin. Unlike a mean, a
 * median ignores outliers such as a 0 for a missing time. It is also one of the column's own
 * values, so whole numbers stay whole. */
static double offset_of_column(const struct collection *side, size_t column) {
    double sample[MOST_SAMPLED_ROWS];
    size_t count = smaller(side->rows, MOST_SAMPLED_ROWS);
    for (size_t i = 0; i < count; i++) {
        sample[i] = array_real(&side->array, i * side->rows / count * side->width + column);
        if (!isfinite(sample[i]))
            return 0; /* the rows will be refused, with the value's place */
    }
    qsort(sample, count, sizeof *sample, compare_doubles);
    double median = sample[count / 2], spread = sample[count * 3 / 4] - sample[count / 4];
    /* If most values are equal, they may be a marker such as -9999. Use the full range then, so
     * that the other values do not lose precision to the marker. */
    if (spread == 0)
        spread = sample[count - 1] - sample[0];
    return fabs(median) > NEAR_IN_SPREADS * spread ? median : 0;
}

static bool fits_float32(const struct array *array) {
    for (size_t i = 0; i < array->count; i++) {
        double value = array_real(array, i);
        if ((float)value != value)
            return false;
    }
    return true;
}

bool choose_offset(struct collection *side, struct feedback *feedback) {
    struct element_type type = side->array.type;
    bool is_wide = type.bytes > (type.kind == 'f' ? sizeof(float) : sizeof(int16_t));
    if (!is_wide || side->rows == 0)
        return true;
    double *offset = side->own_offset = allocate_items(side->width, sizeof *offset, feedback);
    if (!offset)
        return false;
    double largest = 0;
    for (size_t column = 0; column < side->width; column++) {
        offset[column] = offset_of_column(side, column);
        largest = fmax(largest, fabs(offset[column]));
    }
    /* Rows that float32 holds exactly need no offset. If they are very large, they fit only by
     * chance, as a first row of exactly 1.7e9 does, and their queries and later rows will not. */
    if (largest >= FLOAT32_WHOLE_LIMIT || (largest > 0 && !fits_float32(&side->array)))
        side->offset = offset;
    return true;
}
