/* Estimates the rounding error of an fp32 dot product from its partial sums. */
#include "rounding.h"

#include <float.h>
#include <math.h>

enum {
    /* A kernel distributes the terms round-robin over running sums (lanes). Their number is a power
     * of two: at most a group of 256, times 4 vectors, times 16 floats. */
    MOST_LANES = 16384,

    /* Adding into the sum s is off by at most |s| ε/2. If such errors are independent, Hoeffding's
     * inequality gives their total a chance of 2 exp(-2 λ²) to pass λ ε √(Σ s²). For errors that
     * are spread evenly, λ = 3 is over ten standard deviations. */
    NOISE_MARGIN = 3,

    /* The errors are not independent if terms repeat, or are small compared with the sum. That
     * drift is measured by adding in fp32. A kernel that splits K has sums up to twice as large,
     * and may drift more. */
    DRIFT_MARGIN = 4
};

struct rounding {
    double squares; /* Σ s² over all partial sums */
    double drift;   /* each lane's largest fp32 error, summed over the lanes */
};

/* Returns the lane's sum. */
static double add_lane(const struct terms *terms, size_t lane, size_t lanes,
                       struct rounding *rounding) {
    double sum = 0, furthest = 0;
    float rounded = 0;
    for (size_t i = lane; i < terms->count; i += lanes) {
        double term = (double)terms->x[i * terms->x_step] * terms->y[i * terms->y_step];
        sum += term;
        rounded = (float)(rounded + term);
        rounding->squares += sum * sum;
        double strayed = fabs(rounded - sum);
        furthest = strayed > furthest ? strayed : furthest;
    }
    rounding->drift += furthest;
    return sum;
}

static double likely_limit(const struct terms *terms, size_t lanes) {
    struct rounding rounding = {0};
    double total = 0;
    for (size_t lane = 0; lane < lanes; lane++) {
        total += add_lane(terms, lane, lanes, &rounding);
        rounding.squares += total * total;
    }
    return NOISE_MARGIN * (double)FLT_EPSILON * sqrt(rounding.squares) +
           DRIFT_MARGIN * rounding.drift;
}

/* Tries each number of lanes, because terms of alternating sign cancel in one lane but grow in
 * two. */
bool additions_explain(const struct terms *terms, double error) {
    for (size_t lanes = 1; lanes <= MOST_LANES && lanes <= terms->count; lanes *= 2)
        if (error <= likely_limit(terms, lanes))
            return true;
    return false;
}
