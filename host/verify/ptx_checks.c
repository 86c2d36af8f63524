/* Checks which instructions NVIDIA's driver compiles a variant to. */
#include "ptx_checks.h"

#include "probes.h"

#include <string.h>

static bool uses_one(const char *ptx, const char *instruction, size_t length) {
    for (const char *at = ptx; *at; at++) {
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n") - 1;
        else if (!strncmp(at, instruction, length))
            return true;
    }
    return false;
}

bool ptx_uses(const char *ptx, const char *instructions) {
    size_t length = strcspn(instructions, "|");
    while (instructions[length] && !uses_one(ptx, instructions, length)) {
        instructions += length + 1;
        length = strcspn(instructions, "|");
    }
    return uses_one(ptx, instructions, length);
}

struct outcome check_instruction(bitmill_context *context, const struct operation *operation,
                                 const struct variant *variant, unsigned flavor) {
    struct outcome outcome = {.operation = operation->name};
    snprintf(outcome.variant, sizeof outcome.variant, "%s", variant->name);
    snprintf(outcome.label, sizeof outcome.label, "instruction,flavor=%u", flavor);
    const char *ptx = NULL;
    if (variant_build(context, operation, variant, flavor, &ptx, &outcome.error)) {
        outcome.verdict = FAILED;
    } else if (!ptx || !ptx_uses(ptx, variant->instruction)) {
        outcome.verdict = FAILED;
        snprintf(outcome.error.message, sizeof outcome.error.message,
                 "the compiled PTX does not use %s", variant->instruction);
    }
    return outcome;
}

struct outcome check_literal_bsmad(bitmill_context *context) {
    struct outcome outcome = {
        .operation = bsmad_operation.name, .variant = "literal", .label = "rejected"};
    const char *ptx = NULL;
    bitmill_status status =
        variant_build(context, &bsmad_operation, &literal_bsmad_variant, 0, &ptx, &outcome.error);
    if (status == BITMILL_BUILD_FAILED && strstr(outcome.error.message, "ptxas")) {
        outcome.error = (bitmill_error){.message = "the driver rejects bsmad as an instruction"};
        return outcome;
    }
    outcome.verdict = FAILED;
    if (status == BITMILL_OK)
        outcome.error = (bitmill_error){.message = "the driver accepted bsmad as an instruction"};
    return outcome;
}
