/* Prints the number of set bits in its argument. */
#include <bitmill/bitmill.h>
#include <stdio.h>
#include <string.h>

/* The library has a function of this name inside. */
int fail(const char *message);

int fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return fail("give one word");
    uint64_t total = 0;
    bitmill_popcount_args args = {sizeof args, .input.host = argv[1], .rows = 1,
                                  .row_bytes = strlen(argv[1]), .counts.host = &total};
    bitmill_context *context = NULL;
    bitmill_error error;
    if (bitmill_context_create(NULL, &context, &error) == BITMILL_OK)
        bitmill_popcount(context, &args, NULL, &error);
    bitmill_context_destroy(context);
    if (error.status)
        return fail(error.message);
    printf("%d\n", (int)total);
    return 0;
}
