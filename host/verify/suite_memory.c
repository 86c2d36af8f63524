/* The cases of `bandwidth` that measure latency and local memory. `check` lists none of them. */
#include "harness.h"

static void describe_memory(const struct test_case *test, FILE *label) {
    if (test->memory.access == CHASE_GLOBAL)
        fprintf(label, "latency,size=%zu", test->memory.bytes);
    else
        fputs(test->memory.access == CHASE_LOCAL ? "local,latency" : "local,read", label);
}

/* Links the first words of all cache lines into one cycle, in an order that no prefetcher can
 * follow. This is Sattolo's algorithm. */
static void link_lines(struct random *random, uint32_t *words, size_t lines, size_t line_words) {
    for (size_t line = 0; line < lines; line++)
        words[line * line_words] = (uint32_t)(line * line_words);
    for (size_t line = lines - 1; line > 0; line--) {
        uint32_t *own = &words[line * line_words];
        uint32_t *other = &words[random_below(random, line) * line_words], link = *own;
        *own = *other;
        *other = link;
    }
}

static void prepare_memory(struct trial *trial) {
    struct memory_probe *probe = &trial->test.memory;
    probe->struct_size = sizeof *probe;
    size_t count = probe->bytes / sizeof(uint32_t);
    size_t line_words = trial->workspace->device.type == BITMILL_DEVICE_CPU ? 16 : 32;
    uint32_t *source = trial_input(trial, "source", &probe->source, count, sizeof *source);
    uint32_t *result = trial_update(trial, "result", &probe->result, 1, sizeof *result);
    if (!source || !result)
        return;
    *result = 0;
    if (probe->access == READ_LOCAL) {
        random_bytes(&trial->random, source, probe->bytes);
        trial->work = (double)probe->bytes * probe->steps * (double)probe->groups;
    } else {
        link_lines(&trial->random, source, count / line_words, line_words);
    }
}

static bitmill_status run_memory(bitmill_context *context, struct trial *trial,
                                 const bitmill_call *call) {
    return probe_memory(context, &trial->test.memory, call, &trial->error);
}

static void check_memory(const struct trial *trial, struct comparison *comparison) {
    const struct memory_probe *probe = &trial->test.memory;
    const uint32_t *source = probe->source.host;
    uint32_t expected = 0;
    if (probe->access == READ_LOCAL)
        for (size_t i = 0; i < probe->bytes / sizeof *source; i++)
            expected += source[i] * probe->steps * (uint32_t)probe->groups;
    else
        for (unsigned step = 0; step < probe->steps; step++)
            expected = source[expected];
    expect_bits(comparison, 0, expected, unsigned_at(probe->result.host, 0, sizeof expected));
}

/* A latency is the time of one load, and has no rate. */
static void divide_by_steps(const struct trial *trial, struct outcome *outcome) {
    if (trial->test.memory.access != READ_LOCAL)
        outcome->timing.seconds /= trial->test.memory.steps;
}

const struct suite memory_suite = {
    &bandwidth_operation, "B/s",      NULL,         describe_memory,
    prepare_memory,       run_memory, check_memory, .annotate = divide_by_steps};
