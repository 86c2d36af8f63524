/* The probes of `bench instructions`. Their kernels are in cl/instructions/. */
#include "choice.h"
#include "probes.h"
#include "streams.h"

const char *instruction_name(enum instruction instruction) {
    static const char *const names[INSTRUCTION_COUNT] = {
        "popcount", "bitextract", "bitinsert", "int32", "fp32", "dot4", "b1",
        "b1_xor",   "s4",         "s8",        "fp8",   "fp16", "bf16", "tf32"};
    return names[instruction];
}

/* Whether the hardware itself has the instruction. ptxas would emulate some that it lacks. */
static bool unit_has(const struct device *device, const struct instruction_probe *probe) {
    enum instruction type = probe->instruction;
    unsigned capability = device->info.compute_capability;
    if (probe->unit == SCALAR_UNIT || type < MATRIX_B1)
        return probe->unit == SCALAR_UNIT && type < MATRIX_B1;
    if (probe->unit == AMX_UNIT)
        return type == MATRIX_S8 || type == MATRIX_BF16;
    if (probe->unit == WGMMA_UNIT)
        return type != MATRIX_B1_XOR && type != MATRIX_S4;
    switch (type) {
    case MATRIX_B1:
        return capability >= 80 && capability < 100;
    case MATRIX_B1_XOR:
        return capability < 80;
    case MATRIX_S4:
        return capability < 90;
    case MATRIX_BF16:
    case MATRIX_TF32:
        return capability >= 80;
    default:
        return type != MATRIX_FP8;
    }
}

static bool is_for_wgmma(const struct device *device, const void *probe) {
    (void)device;
    return ((const struct instruction_probe *)probe)->unit == WGMMA_UNIT;
}

static bool is_for_mma(const struct device *device, const void *probe) {
    (void)device;
    return ((const struct instruction_probe *)probe)->unit == MMA_UNIT;
}

static bool is_for_amx(const struct device *device, const void *probe) {
    (void)device;
    return ((const struct instruction_probe *)probe)->unit == AMX_UNIT;
}

/* The fp32 ceiling must use vectors as wide as those of the matrix products that are compared with
 * it. */
static bool has_wide_vectors(const struct device *device, const void *probe) {
    (void)probe;
    return device->cpu_features & CPU_AVX512;
}

/* An item has steps x vector words. */
static const struct variant variants[] = {
    {.name = "wgmma",
     .source = "instructions/wgmma.cl",
     .instruction = "wgmma.mma_async",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 128, .vector = 4, .steps = 32, .tile_m = 64, .tile_n = 256},
     .strategy = WGMMA_UNIT,
     .tensor_cores = true,
     .suits = is_for_wgmma},
    {.name = "mma",
     .source = "instructions/mma.cl",
     .instruction = "mma.sync",
     .needs = {.ptx = 75, .whole_group = true},
     .geometry = {.group = 256, .vector = 4, .steps = 8},
     .strategy = MMA_UNIT,
     .tensor_cores = true,
     .suits = is_for_mma},
    {.name = "amx",
     .source = "instructions/amx.cl",
     .needs = {.amx = true},
     .geometry = {.group = 1, .vector = 16, .steps = 64},
     .audience = FOR_CPUS,
     .strategy = AMX_UNIT,
     .suits = is_for_amx},
    {.name = "ptx",
     .source = "instructions/scalar.cl",
     .instruction = "bfe.u32",
     .needs = {.ptx = ANY_NVIDIA},
     .geometry = {.group = 256, .vector = 1, .steps = 8}},
    {.name = "gpu",
     .source = "instructions/scalar.cl",
     .instruction = "dp4a",
     .geometry = {.group = 256, .vector = 1, .steps = 8},
     .audience = FOR_GPUS,
     .dot_products = true},
    {.name = "cpu-wide",
     .source = "instructions/scalar.cl",
     .geometry = {.group = 1, .vector = 16, .steps = 12},
     .audience = FOR_CPUS,
     .suits = has_wide_vectors},
    {.name = "cpu",
     .source = "instructions/scalar.cl",
     .geometry = {.group = 1, .vector = 8, .steps = 12},
     .audience = FOR_CPUS},
    {.name = "portable",
     .source = "instructions/scalar.cl",
     .geometry = {.group = 256, .vector = 1, .steps = 8}},
};

const struct operation instructions_operation = {"instructions", variants, COUNT_OF(variants)};

static bool runs_on(const struct device *device, const struct variant *chosen,
                    const struct instruction_probe *probe) {
    return chosen && chosen->strategy == probe->unit && unit_has(device, probe);
}

bool has_instruction(const bitmill_context *context, const char *variant,
                     const struct instruction_probe *probe) {
    const struct device *device = &context->device;
    return runs_on(device,
                   variant ? named_variant(&instructions_operation, device, probe, variant,
                                           &(bitmill_error){0})
                           : choose_variant(&instructions_operation, device, probe, NULL),
                   probe);
}

static void run(struct job *job, const struct instruction_probe *probe) {
    const struct program *program = job_choose(job, &instructions_operation, probe);
    const char *name = instruction_name(probe->instruction);
    if (!runs_on(job->device, program->variant, probe))
        fail(&job->error, BITMILL_UNSUPPORTED, "%s has no %s instruction on this device",
             program->variant->name, name);
    struct region all = span(0, probe->count * sizeof(uint32_t));
    struct view starts = job_read(job, probe->starts, all), ends = job_write(job, probe->ends, all);
    LAUNCH(job, program, probe->unit == SCALAR_UNIT ? "repeat" : name,
           all.row_bytes / tile_bytes(program), VIEW(starts), VIEW(ends), U32(probe->instruction),
           U32(probe->rounds), U32(probe->a), U32(probe->b));
}

bitmill_status probe_instruction(bitmill_context *context, const struct instruction_probe *args,
                                 const bitmill_call *call, bitmill_error *error) {
    struct job job;
    struct instruction_probe own;
    if (job_begin(&job, context, call, &own, sizeof own, args) &&
        job_check_operand(&job, "starts", own.starts, own.count, sizeof(uint32_t)) &&
        job_check_operand(&job, "ends", as_input(own.ends), own.count, sizeof(uint32_t)))
        run(&job, &own);
    return job_end(&job, error);
}
