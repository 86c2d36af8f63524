/* Seeded runs of random adds, upserts, removals, saves and loads. After each, random searches with
 * random filters must equal the brute force, while other threads search the index that is being
 * changed and an older one. An argument sets how many seeds each kind of index gets. */
#include "index_calls.h"
#include "search/brute_force.h"
#include "search/population.h"
#include "search/true_scores.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ROWS = 5000,
    STEPS = 25,
    QUERIES = 4,
    DISTINCT_IDS = 1000
};

static size_t seeds = 1, small_allocation;
static char id_texts[DISTINCT_IDS][8];
static const char *ids[MOST_ROWS];

/* An index, and what it should hold: the first rows of `all`, without those removed. */
struct model {
    bitmill_index *index;
    bitmill_index_args all;
    size_t next_row;
    bool removed[MOST_ROWS];
};

/* One random search. Any thread may run it, so it asserts nothing. */
struct probe {
    const struct model *model;
    struct random random;
    bool filtered_out[MOST_ROWS];
    struct searched_rows searched;
    bitmill_search_args args;
    float cutoff;
    size_t lists;
    struct comparison comparison;
    bitmill_error error;
};

/* From 0 to `most`, and as often under 10 as in the hundreds. */
static size_t any_size(struct random *random, size_t most) {
    return random_below(random, (most >> random_below(random, 11)) + 1);
}

/* Picks live rows: scattered ones, or a run. Returns how many. */
static size_t pick_rows(const struct model *model, struct random *random, uint64_t *picked) {
    size_t wanted = 1 + any_size(random, model->next_row), count = 0;
    bool scattered = random_below(random, 2);
    size_t start = random_below(random, model->next_row + 1);
    for (size_t i = 0; i < smaller(wanted, model->next_row); i++) {
        size_t row = scattered ? random_below(random, model->next_row) : start + i;
        if (!model->removed[row % model->next_row])
            picked[count++] = row % model->next_row;
    }
    return count;
}

static bitmill_filter *draw_filter(struct probe *probe) {
    uint64_t picked[MOST_ROWS];
    bitmill_filter_args args = {sizeof args, probe->model->index, .rows = picked};
    args.exclude = random_below(&probe->random, 2);
    args.count = pick_rows(probe->model, &probe->random, picked);
    memset(probe->filtered_out, !args.exclude, sizeof probe->filtered_out);
    for (size_t i = 0; i < args.count; i++)
        probe->filtered_out[picked[i]] = args.exclude;
    bitmill_filter *filter = NULL;
    bitmill_filter_create(context, &args, &filter, NULL, &probe->error);
    return filter;
}

static bool compare_list(struct probe *probe, uint64_t query, struct hit_list list) {
    probe->lists++;
    if (!probe->args.all_pairs || random_below(&probe->random, probe->model->next_row) < QUERIES)
        compare_search(&probe->searched, &probe->args, query, list, &probe->comparison);
    return true;
}

static bool on_hits(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    return compare_list(user, query, (struct hit_list){count, .hits = hits});
}

static bool on_float_hits(void *user, uint64_t query, const bitmill_float_hit *hits, size_t count) {
    return compare_list(user, query, (struct hit_list){count, .float_hits = hits});
}

static void draw_bit_criteria(struct probe *probe, bool has_cutoff) {
    bitmill_search_args *args = &probe->args;
    struct random *random = &probe->random;
    args->on_hits = on_hits;
    args->metric = (bitmill_metric)random_below(random, BITMILL_TVERSKY + 1);
    if (args->metric == BITMILL_TVERSKY) {
        args->alpha_thousandths = 250 * (unsigned)random_below(random, 5);
        args->beta_thousandths =
            args->unique_pairs ? args->alpha_thousandths : (unsigned)random_below(random, 1001);
    }
    if (has_cutoff && args->metric == BITMILL_HAMMING)
        args->cutoff =
            (bitmill_score){(uint32_t)any_size(random, probe->searched.rows.bits / 2), 1};
    else if (has_cutoff)
        args->cutoff = (bitmill_score){5 + (uint32_t)random_below(random, 6), 10};
}

static void draw_vector_criteria(struct probe *probe, bool has_cutoff) {
    bitmill_search_args *args = &probe->args;
    args->on_float_hits = on_float_hits;
    args->metric = probe->searched.rows.metric;
    args->query_element = args->all_pairs ? 0 : probe->searched.rows.element;
    if (has_cutoff) {
        bitmill_search_args ranking = *args;
        ranking.k = 1 + any_size(&probe->random, 100);
        probe->cutoff = last_float_score(&probe->searched, &ranking, 0, &probe->comparison);
        args->float_cutoff = &probe->cutoff;
    }
    if (probe->searched.rows.code_bits == 1) {
        args->k += args->k == 0;
        args->candidates = args->k + any_size(&probe->random, 2 * (size_t)MOST_ROWS);
    }
}

static void draw_search(struct probe *probe) {
    const struct model *model = probe->model;
    struct random *random = &probe->random;
    bitmill_search_args *args = &probe->args;
    *args = (bitmill_search_args){sizeof *args, model->index, .user = probe};
    args->all_pairs = model->next_row < MOST_ROWS / 4 && random_below(random, 4) == 0;
    if (args->all_pairs) {
        args->unique_pairs = random_below(random, 2);
    } else {
        args->query_count = QUERIES;
        args->query_bytes = model->all.row_bytes;
        args->queries.host = (const char *)model->all.input.host +
                             random_below(random, MOST_ROWS - QUERIES) * args->query_bytes;
    }
    args->k = random_below(random, 3) ? 1 + any_size(random, 300) : 0;
    bool has_cutoff = args->k == 0 || random_below(random, 4) == 0;
    if (holds_vectors(&model->all))
        draw_vector_criteria(probe, has_cutoff);
    else
        draw_bit_criteria(probe, has_cutoff);
    args->exclusive = has_cutoff && random_below(random, 2);
}

static bitmill_status search_with(struct probe *probe, const char *variant) {
    bitmill_call call = {sizeof call, variant};
    return bitmill_search(context, &probe->args, &call, &probe->error);
}

static void *run_probe(void *user) {
    struct probe *probe = user;
    const struct model *model = probe->model;
    probe->searched = (struct searched_rows){
        .rows = model->all, .removed = model->removed, .filtered_out = probe->filtered_out};
    probe->searched.rows.rows = model->next_row;
    bitmill_filter *filter = random_below(&probe->random, 2) ? draw_filter(probe) : NULL;
    draw_search(probe);
    probe->args.filter = filter;
    /* Such small searches would all run on the host, so most name a variant. It may refuse. */
    static const char *const variants[] = {NULL, "matrix-cpu", "listed-cpu", "cpu"};
    const char *variant = variants[random_below(&probe->random, COUNT_OF(variants))];
    if (!probe->error.status && search_with(probe, variant) == BITMILL_UNSUPPORTED &&
        search_with(probe, "cpu") == BITMILL_UNSUPPORTED)
        search_with(probe, "portable"); /* llvmpipe cannot run the CPU variants */
    bitmill_filter_destroy(filter);
    return NULL;
}

static size_t live_rows(const struct model *model) {
    size_t count = 0;
    for (size_t row = 0; row < model->next_row; row++)
        count += !model->removed[row];
    return count;
}

static void judge(const struct probe *probe, uint64_t seed, size_t step) {
    const struct comparison *comparison = &probe->comparison;
    if (probe->error.status)
        fail_msg("seed %" PRIu64 ", step %zu: %s", seed, step, probe->error.message);
    if (comparison->failed)
        fail_msg("seed %" PRIu64 ", step %zu, %s: query %zu has %s, not %s", seed, step,
                 bitmill_metric_name(probe->args.metric), comparison->index, comparison->actual,
                 comparison->expected);
    assert_int_equal(probe->lists, probe->args.all_pairs ? live_rows(probe->model) : QUERIES);
}

static void check_lookup(const struct model *model, const char *id) {
    uint64_t found[MOST_ROWS];
    size_t count = 0, at = 0;
    bitmill_id_list list = {sizeof list, .ignore_missing = true, .count = 1, .ids = &id};
    assert_ok(bitmill_index_lookup(model->index, &list, found, MOST_ROWS, &count, &outcome));
    for (size_t row = 0; row < model->next_row; row++)
        if (!model->removed[row] && ids[row] == id)
            assert_true(at < count && found[at++] == row);
    assert_int_equal(at, count);
}

static void check_contents(const struct model *model, struct random *random) {
    for (size_t i = 0; i < 20; i++)
        check_lookup(model, id_texts[random_below(random, DISTINCT_IDS)]);
    bitmill_index_info info = info_of(model->index);
    assert_int_equal(info.rows, live_rows(model));
    assert_int_equal(info.next_row, model->next_row);
    if (model->all.max_device_bytes)
        assert_in_range(bitmill_index_bytes(model->index), 0, model->all.max_device_bytes);
    for (size_t row = 0; row < model->next_row; row++) {
        assert_int_equal(bitmill_index_has_row(model->index, row), !model->removed[row]);
        if (!model->removed[row])
            assert_string_equal(bitmill_index_id(model->index, row), ids[row]);
    }

    uint64_t picked[MOST_ROWS];
    size_t count = pick_rows(model, random, picked), bytes = model->all.row_bytes;
    char *stored = noise(count * bytes + 1, 1);
    assert_ok(READ(stored, model->index, picked, count));
    for (size_t i = 0; i < count; i++)
        assert_memory_equal(stored + i * bytes,
                            (const char *)model->all.input.host + picked[i] * bytes, bytes);
    free(stored);
}

/* The new rows are a copy that is spoiled afterwards, since the index may not rely on it. */
static void insert_rows(struct model *model, size_t count, bool replaces) {
    size_t bytes = model->all.row_bytes;
    char *copy = noise(count * bytes + 1, 1);
    memcpy(copy, (const char *)model->all.input.host + model->next_row * bytes, count * bytes);
    const bitmill_index *old = model->index;
    bitmill_rows rows = {sizeof rows, count, {.host = copy}, .ids = ids + model->next_row};
    assert_ok((replaces ? bitmill_index_upsert : bitmill_index_add)(context, old, &rows,
                                                                    &model->index, NULL, &outcome));
    for (size_t i = 0; replaces && i < count; i++)
        for (size_t row = 0; row < model->next_row; row++)
            model->removed[row] |= ids[row] == rows.ids[i];
    explicit_bzero(copy, count * bytes);
    free(copy);
    model->next_row += count;
}

/* With no search in between, so that their deferred work adds up. */
static void make_small_changes(struct model *model, struct random *random) {
    const bitmill_index *first = model->index;
    for (size_t left = any_size(random, 200); left > 0 && model->next_row < MOST_ROWS; left--) {
        bitmill_index *old = model->index;
        uint64_t row = random_below(random, model->next_row + 1);
        if (row < model->next_row && !model->removed[row] && random_below(random, 4) == 0) {
            assert_ok(REMOVE(&model->index, old, &row, 1));
            model->removed[row] = true;
        } else {
            insert_rows(model, 1, random_below(random, 2));
        }
        if (old != first)
            bitmill_index_destroy(old);
    }
    if (model->index == first)
        insert_rows(model, 0, false);
}

static void remove_rows(struct model *model, struct random *random) {
    uint64_t picked[MOST_ROWS];
    size_t count = pick_rows(model, random, picked);
    const bitmill_index *old = model->index;
    assert_ok(REMOVE(&model->index, old, picked, count));
    for (size_t i = 0; i < count; i++)
        model->removed[picked[i]] = true;
}

/* Room for everything, or for about a tenth to a half of what the index can grow to. */
static size_t any_allowance(const struct model *model, struct random *random) {
    size_t most_bytes = MOST_ROWS * model->all.row_bytes;
    return random_below(random, 2) ? 0 : most_bytes / (2 + random_below(random, 8));
}

static void save_and_load(struct model *model, struct random *random) {
    char path[] = "index-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_ok(bitmill_index_save(context, model->index, path, NULL, &outcome));
    model->all.max_device_bytes = any_allowance(model, random);
    bitmill_index_load_args args = {sizeof args, path,
                                    .max_device_bytes = model->all.max_device_bytes};
    assert_ok(bitmill_index_load(context, &args, &model->index, NULL, &outcome));
    assert_int_equal(unlink(path), 0);
}

/* Gives the model a new index, and leaves its old one alone. */
static void change(struct model *model, struct random *random) {
    size_t choice = random_below(random, 12);
    if (choice == 0)
        save_and_load(model, random);
    else if (choice <= 3)
        remove_rows(model, random);
    else if (choice <= 7)
        insert_rows(model, any_size(random, (MOST_ROWS - model->next_row) / 2), choice == 7);
    else
        make_small_changes(model, random);
}

static struct model first_model(struct population population, uint8_t *rows,
                                struct random *random) {
    generate_rows(&population, rows, MOST_ROWS);
    struct model model = {.all = population.format};
    model.all.struct_size = sizeof model.all;
    model.all.input.host = rows;
    model.all.ids = ids;
    model.all.may_stream = true;
    model.all.max_device_bytes = any_allowance(&model, random);
    model.all.rows = model.next_row = random_below(random, MOST_ROWS / 3);
    assert_ok(bitmill_index_create(context, &model.all, &model.index, NULL, &outcome));
    return model;
}

static void run_history(struct population population) {
    struct random random = {population.seed};
    uint8_t *rows = noise(MOST_ROWS * population.format.row_bytes, 1);
    static struct model older, current, next;
    static struct probe probes[3];
    older.index = NULL;
    current = first_model(population, rows, &random);
    for (size_t step = 0; step < STEPS; step++) {
        const struct model *probed[] = {older.index ? &older : &current, &current, &next};
        for (size_t i = 0; i < COUNT_OF(probes); i++)
            probes[i] = (struct probe){probed[i], {random_next(&random)}};
        pthread_t threads[2];
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, run_probe, &probes[i]), 0);
        next = current;
        change(&next, &random);
        run_probe(&probes[2]);
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            pthread_join(threads[i], NULL);
        for (size_t i = 0; i < COUNT_OF(probes); i++)
            judge(&probes[i], population.seed, step);
        check_contents(&next, &random);

        bool replaces_older = random_below(&random, 4) == 0;
        bitmill_index_destroy(replaces_older ? older.index : current.index);
        if (replaces_older)
            older = current;
        current = next;
    }
    bitmill_index_destroy(older.index);
    bitmill_index_destroy(current.index);
    free(rows);
}

static void run_histories(enum row_pattern pattern, bitmill_index_args format) {
    static uint64_t last_seed;
    format.rows = MOST_ROWS;
    format.row_bytes = least_row_bytes(&format);
    for (size_t i = 0; i < seeds; i++)
        run_history((struct population){pattern, format, ++last_seed});
}

TEST(short_rows_of_bits_that_often_tie) {
    run_histories(VARIED_ROWS, (bitmill_index_args){.bits = 24});
    run_histories(DUPLICATE_ROWS, (bitmill_index_args){.bits = 168});
}

TEST(long_rows_of_bits) {
    run_histories(SPARSE_ROWS, (bitmill_index_args){.bits = 1024, .high_bit_first = true});
    run_histories(VARIED_ROWS, (bitmill_index_args){.bits = 520});
}

static bitmill_index_args vectors(bitmill_metric metric, bitmill_element element, size_t dimensions,
                                  size_t code_bits) {
    return (bitmill_index_args){
        .metric = metric, .element = element, .dimensions = dimensions, .code_bits = code_bits};
}

TEST(vectors_searched_exactly) {
    run_histories(ZERO_ROWS, vectors(BITMILL_COSINE, BITMILL_ELEMENT_FLOAT32, 100, 8));
    run_histories(WHOLE_ROWS, vectors(BITMILL_DOT, BITMILL_ELEMENT_FLOAT16, 7, 8));
    run_histories(DRIFTING_ROWS, vectors(BITMILL_L2, BITMILL_ELEMENT_FLOAT32, 33, 8));
}

TEST(vectors_with_codes_of_one_bit) {
    run_histories(CLUSTERED_ROWS, vectors(BITMILL_L2, BITMILL_ELEMENT_INT8, 70, 1));
}

/* The driver shim enforces the limit, so that a search spans several buffers. It also gives the
 * device a memory of its own, so that rows are copied to it. */
static int open_small_context(void **state) {
    char bytes[32];
    snprintf(bytes, sizeof bytes, "%zu", small_allocation);
    setenv("SHIM_ALLOCATION_BYTES", bytes, true);
    setenv("SHIM_DISCRETE", "1", true);
    setenv("BITMILL_SELF_TEST", "off", true); /* whose cases need more memory than that */
    open_context(state);
    assert_int_equal(device.max_allocation_bytes, small_allocation);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest of_bits[] = {
        cmocka_unit_test(short_rows_of_bits_that_often_tie),
        cmocka_unit_test(long_rows_of_bits),
    };
    const struct CMUnitTest of_vectors[] = {
        cmocka_unit_test(vectors_searched_exactly),
        cmocka_unit_test(vectors_with_codes_of_one_bit),
    };
    seeds = argc > 1 ? strtoul(argv[1], NULL, 10) : seeds;
    for (size_t row = 0; row < MOST_ROWS; row++) {
        snprintf(id_texts[row % DISTINCT_IDS], sizeof *id_texts, "id%zu", row % DISTINCT_IDS);
        ids[row] = id_texts[row % DISTINCT_IDS];
    }
    int failures = cmocka_run_group_tests(of_bits, open_context, close_context);
    failures += cmocka_run_group_tests(of_vectors, open_context, close_context);
    small_allocation = 64 * KIB;
    failures += cmocka_run_group_tests(of_bits, open_small_context, close_context);
    small_allocation = 260 * KIB; /* sorting vectors takes a table of 256 KiB */
    return failures + cmocka_run_group_tests(of_vectors, open_small_context, close_context);
}
