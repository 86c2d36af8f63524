/* `bitmill popcount --digits`: counts the bits of numbers of any length that are written as
 * text. */
#include "digits.h"

#include "commands/commands.h"
#include "console.h"
#include "files.h"
#include "input_options.h"
#include "number.h"
#include "os_files.h"
#include "output.h"
#include "runner.h"
#include "search/decoding.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A run of this many digits is most likely a hash, and not a word or an ordinary number. */
#define HASH_DIGITS 16

static enum radix radix_of(const char *text) {
    return radix_shown_by((struct text){text, text + strlen(text)});
}

/* `cafe` is a number unless there is such a file. */
static bool are_typed(const struct options *options) {
    if (options->operand_count != 1)
        return options->operand_count > 1 || has_typed_operands(options);
    const char *text = options->operands[0];
    return radix_of(text) != UNKNOWN_RADIX && !os_exists(text);
}

static struct hashes typed_hashes(const struct options *options) {
    struct file_settings settings = file_settings_of(options);
    struct hashes hashes;
    require_intake(parse_hashes(&settings, "a value", options->operands, options->operand_count,
                                &hashes, &console_feedback));
    return hashes;
}

static struct hashes load_hashes(const struct options *options) {
    struct table_hints hints = table_hints_for(options, AS_HASHES);
    struct input input;
    open_input(&input, sole_file(options));
    enum file_format format = recognise_input(options, &input);
    if (format != FORMAT_TEXT)
        quit(EXIT_USAGE, "--digits is for text tables, but %s is %s", input.name,
             format_phrase(format));
    struct lines lines;
    struct table table = {0};
    if (lines_open(&lines, &input))
        table_read(&lines, hints, &table);
    check_input(&input);
    lines_close(&lines);
    input_close(&input);
    return table.hashes;
}

static uint64_t *count_each(struct runner *runner, const struct hashes *hashes) {
    size_t row_bytes = divide_up(hashes->bits, 8), most = PIECE_BYTES / larger(row_bytes, 8);
    uint64_t *counts = memory_for(hashes->count, sizeof *counts);
    for (size_t first = 0; first < hashes->count; first += most) {
        bitmill_popcount_args args = {sizeof args,
                                      {.host = hashes->rows.bytes + first * row_bytes},
                                      smaller(most, hashes->count - first),
                                      row_bytes,
                                      {.host = counts + first},
                                      sizeof *counts};
        runner_record(runner,
                      bitmill_popcount(runner->context, &args, &runner->call, &runner->error));
        if (runner->verifies)
            compare_popcount(&args, &runner->comparison);
        runner_require_correct(runner, 0);
    }
    return counts;
}

void count_digits(const struct options *options, bool per_row) {
    forbid_option(options, OPTION_WORD, "cannot go with --digits, whose numbers have any length");
    forbid_option(options, OPTION_ARRAY, "cannot go with --digits, which is for text");
    bool is_typed = are_typed(options);
    struct hashes hashes = is_typed ? typed_hashes(options) : load_hashes(options);
    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);
    uint64_t *counts = count_each(&runner, &hashes);
    if (is_typed && !output.path) {
        for (size_t i = 0; i < hashes.count; i++)
            printf("%s has %" PRIu64 " bits set\n", options->operands[i], counts[i]);
        output_commit(&output);
    } else if (is_typed || per_row) {
        output_array(&output, UNSIGNED_TYPE(8), &(struct shape){1, {hashes.count}}, counts);
    } else {
        uint64_t total = 0;
        for (size_t i = 0; i < hashes.count; i++)
            total += counts[i];
        output_array(&output, UNSIGNED_TYPE(8), &(struct shape){0}, &total);
    }
    runner_summarise(&runner, (double)hashes.rows.used, "B/s");
    runner_close(&runner);
    free(hashes.rows.bytes);
    free(counts);
}

/* Whether the text has a digit, and only the characters of numbers and of a table's separators. */
static bool has_only_numbers(const char *text) {
    return strpbrk(text, "0123456789") &&
           !text[strspn(text, "0123456789ABCDEFabcdefx+-.,; \t\r\n")];
}

/* Whether the file is named as a table, or has lines of numbers below an optional header. */
static bool looks_like_table(const struct input *input) {
    char head[sizeof input->head + 1] = "";
    memcpy(head, input->head, input->head_bytes);
    const char *line_end = strchr(head, '\n');
    return input_is_named(input, ".csv") || input_is_named(input, ".tsv") ||
           (line_end && (has_only_numbers(head) || has_only_numbers(line_end)));
}

void refuse_digits(const struct input *input) {
    size_t run = 0, longest_run = 0;
    bool has_only_digits = true;
    for (size_t i = 0; i < input->head_bytes; i++) {
        char byte = (char)input->head[i];
        if (byte == '\0')
            return;
        run = digit_value(byte) < 16 ? run + 1 : 0;
        longest_run = larger(longest_run, run);
        has_only_digits &= run > 0 || byte == '\n' || byte == '\r';
    }
    bool has_lines = memchr(input->head, '\n', input->head_bytes) != NULL;
    if (longest_run >= HASH_DIGITS || (has_only_digits && has_lines && longest_run > 1) ||
        looks_like_table(input))
        quit(EXIT_USAGE,
             "%s: is text that spells numbers; pass --digits hex, decimal or binary to count their "
             "bits, or --raw for those of the text itself",
             input->name);
}

void refuse_long_value(const char *text) {
    enum radix radix = radix_of(text);
    bool is_word = parse_integer(text, &(uint64_t){0}, &(bool){false});
    if (!is_word && radix != UNKNOWN_RADIX && *text != '-' && strlen(text) >= HASH_DIGITS)
        quit(EXIT_USAGE,
             "a value is '%s'; it must be a whole number that fits in 64 bits, unless --digits %s "
             "is given",
             text, radix == BINARY && text[1] != 'b' ? "decimal or binary" : radix_names[radix]);
}
