#include "metric.h"

static const struct metric *const metrics[] = {
    &hamming_metric, &tanimoto_metric, &dice_metric, &tversky_metric,
    &cosine_metric,  &dot_metric,      &l2_metric,
};

static const struct metric *find_metric(bitmill_metric id) {
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (metrics[i]->id == id)
            return metrics[i];
    return NULL;
}

const char *bitmill_metric_name(bitmill_metric metric) {
    const struct metric *found = find_metric(metric);
    return found ? found->name : NULL;
}

const struct metric *known_metric(bitmill_metric id, bitmill_error *error) {
    const struct metric *metric = find_metric(id);
    if (!metric)
        REJECT(error, "metric is %d; it must be a bitmill_metric", id);
    return metric;
}

const struct metric *metric_for(bitmill_metric id, const struct row_format *format,
                                bitmill_error *error) {
    const struct metric *metric = known_metric(id, error);
    if (!metric)
        return NULL;
    if (metric->for_vectors != holds_vectors(format))
        REJECT(error, "metric is %s, which is for %s; the rows are %s", metric->name,
               metric->for_vectors ? "vectors" : "bits", metric->for_vectors ? "bits" : "vectors");
    else if (metric->for_vectors && id != format->metric)
        REJECT(error, "metric is %s; the index was made for %s", metric->name,
               bitmill_metric_name(format->metric));
    else
        return metric;
    return NULL;
}
