/* An index on two of PoCL's devices must give the bytes that it gives on one, however its rows are
 * divided. The rows repeat, so nearly every score ties with others on both devices. */
#include "index_calls.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROW_BYTES = 16,
    DISTINCT_ROWS = 97,
    FIRST_ROWS = 1500,
    ADDS = 6,
    ADDED_ROWS = 150,
    ROWS = FIRST_ROWS + ADDS * ADDED_ROWS,
    QUERIES = 20
};

static uint8_t rows[ROWS][ROW_BYTES];
static uint64_t every_third[ROWS / 3], every_third_but_one[ROWS / 3];
static FILE *transcript; /* of all results, as bytes */

static void use_devices(const char *list) {
    bitmill_context_destroy(context);
    context = NULL;
    assert_ok(bitmill_context_create(SIZED(bitmill_context_options, .devices = list), &context,
                                     &outcome));
}

static void record(const void *data, size_t bytes) {
    assert_int_equal(fwrite(data, 1, bytes, transcript), bytes);
}

static bool record_float_hits(void *user, uint64_t query, const bitmill_float_hit *hits,
                              size_t count) {
    assert_true(pthread_equal(pthread_self(), *(pthread_t *)user));
    record(&query, sizeof query);
    if (count > 0)
        record(hits, count * sizeof *hits);
    return true;
}

static bool record_hits(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    return record_float_hits(user, query, (const bitmill_float_hit *)hits, count);
}

static void record_search(bitmill_search_args args) {
    pthread_t caller = pthread_self();
    args.user = &caller;
    args.on_hits = args.metric == BITMILL_TANIMOTO ? record_hits : NULL;
    args.on_float_hits = args.on_hits ? NULL : record_float_hits;
    assert_ok(bitmill_search(context, &args, NULL, &outcome));
}

static void record_array(bitmill_search_args args) {
    static bitmill_hit hits[QUERIES][30];
    args.k = COUNT_OF(*hits);
    args.hits = args.metric == BITMILL_TANIMOTO ? *hits : NULL;
    args.float_hits = args.hits ? NULL : (bitmill_float_hit *)hits;
    cl_mem queries = buffer_of(rows, sizeof rows);
    args.queries = (bitmill_input){.buffer = queries, .offset = ROW_BYTES};
    assert_ok(bitmill_search(context, &args, NULL, &outcome));
    record(hits, sizeof hits);
    clReleaseMemObject(queries);
}

static void record_cutoff_searches(bitmill_search_args args) {
    static uint64_t counts[QUERIES];
    args.k = 0;
    args.cutoff = args.metric == BITMILL_TANIMOTO ? (bitmill_score){2, 5} : (bitmill_score){0};
    args.float_cutoff = args.metric == BITMILL_TANIMOTO ? NULL : &(float){0.5F};
    record_search(args);
    bitmill_search_args counting = args;
    counting.counts = counts;
    assert_ok(bitmill_search(context, &counting, NULL, &outcome));
    record(counts, sizeof counts);

    args.queries.host = NULL;
    args.query_count = 0;
    args.all_pairs = args.unique_pairs = true;
    record_search(args);
}

static void record_searches(const bitmill_index *index, const bitmill_filter *filter) {
    bitmill_index_info info = info_of(index);
    bitmill_search_args args = {.struct_size = sizeof args,
                                .index = index,
                                .filter = filter,
                                .metric = info.metric,
                                .query_count = QUERIES,
                                .queries.host = rows,
                                .query_element = info.element,
                                .k = FIRST_ROWS / 2}; /* more than a small share has */
    record_search(args);
    record_array(args);
    if (info.code_bits != 1)
        record_cutoff_searches(args);
    args.queries.host = NULL;
    args.query_count = 0;
    args.all_pairs = true;
    args.k = 3;
    record_search(args);
}

static void record_file(const char *path) {
    static char contents[2 * sizeof rows];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t bytes = fread(contents, 1, sizeof contents, file);
    assert_in_range(bytes, sizeof rows / 2, sizeof contents - 1);
    record(contents, bytes);
    fclose(file);
}

static void replace(bitmill_index **index, bitmill_index *changed) {
    bitmill_index_destroy(*index);
    *index = changed;
}

static void save_and_load(bitmill_index **index, size_t max_device_bytes) {
    char path[] = "devices-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_ok(bitmill_index_save(context, *index, path, NULL, &outcome));
    record_file(path);
    replace(index, NULL);
    bitmill_index_load_args args = {sizeof args, path, .max_device_bytes = max_device_bytes};
    assert_ok(bitmill_index_load(context, &args, index, NULL, &outcome));
    assert_int_equal(unlink(path), 0);
}

static void record_life(bitmill_index_args args) {
    bitmill_index *index = NULL, *changed = NULL;
    assert_ok(bitmill_index_create(context, &args, &index, NULL, &outcome));
    record_searches(index, NULL);
    for (size_t first = FIRST_ROWS; first < ROWS; first += ADDED_ROWS) {
        assert_ok(ADD(&changed, index, ADDED_ROWS, {.host = rows[first]}));
        replace(&index, changed);
    }
    assert_ok(REMOVE(&changed, index, every_third, COUNT_OF(every_third)));
    replace(&index, changed);
    record_searches(index, NULL);

    static uint8_t stored[COUNT_OF(every_third_but_one)][ROW_BYTES];
    assert_ok(READ(stored, index, every_third_but_one, COUNT_OF(stored)));
    record(stored, sizeof stored);

    save_and_load(&index, args.max_device_bytes);
    bitmill_filter *filter = NULL;
    assert_ok(FILTER(&filter, index, false, every_third_but_one, COUNT_OF(every_third_but_one)));
    record_searches(index, filter);
    bitmill_filter_destroy(filter);
    bitmill_index_destroy(index);
}

static char *transcript_of(bitmill_index_args args, size_t *bytes) {
    char *text = NULL;
    transcript = open_memstream(&text, bytes);
    args.struct_size = sizeof args;
    args.rows = FIRST_ROWS;
    args.input.host = rows;
    record_life(args);
    fclose(transcript);
    return text;
}

static const bitmill_index_args formats[] = {
    {.metric = BITMILL_TANIMOTO, .bits = 8 * (size_t)ROW_BYTES},
    {.metric = BITMILL_COSINE, .element = BITMILL_ELEMENT_INT8, .dimensions = ROW_BYTES},
    {.metric = BITMILL_DOT,
     .element = BITMILL_ELEMENT_INT8,
     .dimensions = ROW_BYTES,
     .code_bits = 1},
};

TEST(every_division_gives_one_devices_bytes) {
    const struct {
        const char *devices;
        size_t max_device_bytes;
    } divisions[] = {
        {"0:0=5,0:1=1", 0}, {"0:0=0,0:1=1", 0}, {"all=1", 20 * KIB}, /* where some rows stream */
    };
    char *wanted[COUNT_OF(formats)];
    size_t wanted_bytes[COUNT_OF(formats)], bytes = 0;
    use_devices("0:0");
    for (size_t f = 0; f < COUNT_OF(formats); f++)
        wanted[f] = transcript_of(formats[f], &wanted_bytes[f]);
    for (size_t d = 0; d < COUNT_OF(divisions); d++) {
        use_devices(divisions[d].devices);
        for (size_t f = 0; f < COUNT_OF(formats); f++) {
            bitmill_index_args args = formats[f];
            args.max_device_bytes = divisions[d].max_device_bytes;
            args.may_stream = args.max_device_bytes > 0;
            char *found = transcript_of(args, &bytes);
            if (bytes != wanted_bytes[f] || memcmp(found, wanted[f], bytes) != 0)
                fail_msg("format %zu differs on %s", f, divisions[d].devices);
            free(found);
        }
    }
    for (size_t f = 0; f < COUNT_OF(formats); f++)
        free(wanted[f]);
}

static bitmill_index *index_of_bits(size_t max_device_bytes) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, ROWS, 8 * (size_t)ROW_BYTES, {.host = rows},
                     .max_device_bytes = max_device_bytes));
    return index;
}

TEST(rows_go_by_weight_and_then_by_room) {
    use_devices("0:1=3,0:0=1");
    assert_int_equal(bitmill_context_device_count(context), 2);
    assert_ok(bitmill_context_device_at(context, 1, &device, &outcome));
    assert_string_equal(device.index, "0:0");
    assert_rejected(bitmill_context_device_at(context, 2, &device, &outcome), "position is 2");
    bitmill_index *index = index_of_bits(0);
    assert_int_equal(bitmill_index_rows_for_device(index, 0), ROWS / 4 * 3);
    assert_int_equal(bitmill_index_rows_for_device(index, 1), ROWS / 4);

    size_t bytes = bitmill_index_bytes(index);
    replace(&index, index_of_bits(bytes * 2 / 3));
    assert_in_range(bitmill_index_rows_for_device(index, 0), ROWS / 2, ROWS * 2 / 3);
    assert_int_equal(info_of(index).streamed_rows, 0);
    replace(&index, NULL);
    assert_fails(
        CREATE(&index, ROWS, 8 * (size_t)ROW_BYTES, {.host = rows}, .max_device_bytes = bytes / 3),
        BITMILL_OUT_OF_MEMORY, "set may_stream");
}

TEST(a_small_index_stays_on_the_first_device) {
    use_devices("all");
    bitmill_index *index = index_of_bits(0);
    assert_int_equal(bitmill_index_rows_for_device(index, 0), ROWS);

    /* Nor can a context that has only the first one use it. */
    bitmill_context *team = context;
    bitmill_context_options first = {sizeof first, .opencl_context = bitmill_context_opencl(team)};
    assert_ok(bitmill_context_create(&first, &context, &outcome));
    assert_rejected(SEARCH(index, .k = 1), "another context");
    bitmill_context_destroy(team);
    bitmill_index_destroy(index);
}

struct listener {
    pthread_t caller;
    size_t builds, strays;
    bool cancels;
};

static void hear_build(void *user, const bitmill_build *build) {
    (void)build;
    struct listener *listener = user;
    listener->builds++;
    listener->strays += !pthread_equal(pthread_self(), listener->caller);
}

static bool hear_progress(void *user, double fraction) {
    (void)fraction;
    struct listener *listener = user;
    listener->strays += !pthread_equal(pthread_self(), listener->caller);
    return !listener->cancels;
}

TEST(callbacks_run_on_the_calling_thread_and_can_cancel) {
    struct listener listener = {.caller = pthread_self()};
    bitmill_context_options options = {sizeof options, .on_build = hear_build, .user = &listener,
                                       .devices = "0:0=0,0:1=1"};
    bitmill_context_destroy(context);
    assert_ok(bitmill_context_create(&options, &context, &outcome));
    bitmill_index *index = index_of_bits(0);
    bitmill_hit hit;
    bitmill_search_args args = {sizeof args,    index,  BITMILL_TANIMOTO, 1,
                                {.host = rows}, .k = 1, .hits = &hit};
    bitmill_call call = {sizeof call, .on_progress = hear_progress, .user = &listener};
    listener.builds = 0;
    assert_ok(bitmill_search(context, &args, &call, &outcome));
    assert_true(listener.builds > 1); /* the first device builds only its scan */
    assert_int_equal(listener.strays, 0);
    listener.cancels = true;
    assert_fails(bitmill_search(context, &args, &call, &outcome), BITMILL_CANCELLED, "cancelled");
    bitmill_index_destroy(index);
    use_devices("0:0");
}

TEST(a_failing_device_is_named_and_spoils_nothing) {
    use_devices("all=1");
    bitmill_index *index = index_of_bits(0), *other = NULL;
    /* Saving launches a kernel only for bits, and only if they are too many to keep on the host. */
    bitmill_index *large = NULL;
    uint8_t *many = noise(10 * MIB, 1);
    assert_ok(CREATE(&large, 10 * KIB, 8 * KIB, {.host = many}));
    free(many);
    char path[] = "devices-XXXXXX";
    close(mkstemp(path));
    assert_ok(bitmill_index_save(context, index, path, NULL, &outcome));
    bitmill_hit hit;
    for (char number[] = "0"; *number <= '1'; ++*number) {
        char name[16];
        snprintf(name, sizeof name, "device 0:%s (", number);
        setenv("SHIM_BROKEN_DEVICE", number, true);
        assert_fails(SEARCH(index, BITMILL_TANIMOTO, 1, {.host = rows[5]}, .k = 1, .hits = &hit),
                     BITMILL_DEVICE_FAILED, name);
        assert_fails(CREATE(&other, ROWS, 8 * (size_t)ROW_BYTES, {.host = rows}),
                     BITMILL_DEVICE_FAILED, name);
        assert_fails(bitmill_index_save(context, large, path, NULL, &outcome),
                     BITMILL_DEVICE_FAILED, name);
    }
    unsetenv("SHIM_BROKEN_DEVICE");
    bitmill_index_destroy(large);
    assert_ok(
        bitmill_index_load(context, SIZED(bitmill_index_load_args, path), &other, NULL, &outcome));
    assert_int_equal(info_of(other).rows, ROWS); /* the earlier file */
    bitmill_index_destroy(other);
    unlink(path);
    assert_ok(SEARCH(index, BITMILL_TANIMOTO, 1, {.host = rows[5]}, .k = 1, .hits = &hit));
    assert_int_equal(hit.row, 5);
    bitmill_index_destroy(index);
}

static void make_rows(void) {
    uint8_t *distinct = noise((size_t)DISTINCT_ROWS * ROW_BYTES, 1);
    for (size_t row = 0; row < ROWS; row++)
        memcpy(rows[row], distinct + row % DISTINCT_ROWS * ROW_BYTES, ROW_BYTES);
    for (size_t i = 0; i < ROWS / 3; i++) {
        every_third[i] = 3 * i;
        every_third_but_one[i] = ROWS - 2 - 3 * i;
    }
    free(distinct);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_division_gives_one_devices_bytes),
        cmocka_unit_test(rows_go_by_weight_and_then_by_room),
        cmocka_unit_test(a_small_index_stays_on_the_first_device),
        cmocka_unit_test(callbacks_run_on_the_calling_thread_and_can_cancel),
        cmocka_unit_test(a_failing_device_is_named_and_spoils_nothing),
    };
    setenv("OCL_ICD_VENDORS", "pocl.icd", true);
    setenv("POCL_DEVICES", "pthread pthread", true);
    make_rows();
    return cmocka_run_group_tests(tests, NULL, close_context);
}
