/* Preloaded, this gives an x86-64 CPU without AMX the instructions that cl/lib/amx.cl uses.
 *
 * It tells the library that Linux supports the tile registers. The driver then compiles the real
 * instructions, each of which raises SIGILL, and the handler decodes it and carries it out as
 * Intel's manual says. Whatever would fault on a real CPU ends the process with a report.
 *
 *   SIMULATOR_REFUSES_AMX   the request for AMX fails with this errno
 *
 * On a CPU that has AMX, only that setting has any effect. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

enum {
    TILES = 8,
    ROWS = 16,
    ROW_BYTES = 64,
    FAULT = 70 /* the exit status, as in the rest of the simulator */
};

/* As ldtilecfg reads it. */
struct configuration {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
};

union tile {
    uint8_t bytes[ROWS][ROW_BYTES];
    uint32_t words[ROWS][ROW_BYTES / 4];
};

static _Thread_local struct {
    struct configuration configuration;
    union tile tiles[TILES];
} state __attribute__((tls_model("initial-exec")));

static atomic_bool is_permitted;

static void require(bool condition, const char *otherwise) {
    if (condition)
        return;
    dprintf(STDERR_FILENO, "simulated AMX: %s\n", otherwise);
    _exit(FAULT);
}

/* ---- The instructions ---- */

/* Only whole tiles are simulated. */
static void configure(const struct configuration *wanted) {
    struct configuration whole = {.palette = 1};
    for (unsigned i = 0; i < TILES; i++) {
        whole.row_bytes[i] = ROW_BYTES;
        whole.rows[i] = ROWS;
    }
    require(!memcmp(wanted, &whole, sizeof whole), "the configuration is not eight whole tiles");
    memset(&state, 0, sizeof state);
    state.configuration = whole;
}

static union tile *tile(unsigned number) {
    require(is_permitted, "a tile is used, but the process has not asked for AMX");
    require(state.configuration.palette == 1, "a tile is used, but the thread has configured none");
    require(number < TILES, "there is no such tile");
    return &state.tiles[number];
}

static int byte_value(uint8_t byte, bool is_signed) {
    return is_signed && byte > INT8_MAX ? byte - 256 : byte;
}

static void multiply(union tile *sums, const union tile *left, bool left_is_signed,
                     const union tile *right, bool right_is_signed) {
    require(sums != left && sums != right && left != right, "a product needs three tiles");
    for (unsigned term = 0; term < ROW_BYTES; term++) {
        int columns[ROW_BYTES / 4];
        for (unsigned column = 0; column < ROW_BYTES / 4; column++)
            columns[column] =
                byte_value(right->bytes[term / 4][4 * column + term % 4], right_is_signed);
        for (unsigned row = 0; row < ROWS; row++) {
            int factor = byte_value(left->bytes[row][term], left_is_signed);
            for (unsigned column = 0; column < ROW_BYTES / 4; column++)
                sums->words[row][column] += (uint32_t)(factor * columns[column]);
        }
    }
}

static float float_in(uint32_t word) {
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* A word holds two bfloat16 numbers, each the upper half of a float. Intel's way of rounding is not
 * simulated: the only user, the probe of this instruction, has exact sums. */
static void multiply_bf16(union tile *sums, const union tile *left, const union tile *right) {
    for (unsigned row = 0; row < ROWS; row++) {
        for (unsigned column = 0; column < ROW_BYTES / 4; column++) {
            float sum = float_in(sums->words[row][column]);
            for (unsigned pair = 0; pair < ROWS; pair++) {
                uint32_t x = left->words[row][pair], y = right->words[pair][column];
                sum += float_in(x << 16) * float_in(y << 16) +
                       float_in(x >> 16 << 16) * float_in(y >> 16 << 16);
            }
            memcpy(&sums->words[row][column], &sum, sizeof sum);
        }
    }
}

/* ---- Decoding ---- */

/* The prefix that a VEX encoding implies. */
enum prefix {
    NO_PREFIX,
    PREFIX_66,
    PREFIX_F3,
    PREFIX_F2
};

struct instruction {
    uint8_t opcode;
    enum prefix prefix;
    unsigned reg, rm, vvvv; /* the fields that can name a tile */
    bool has_address;
    char *address;   /* the base and the displacement */
    ptrdiff_t pitch; /* the scaled index */
    unsigned length;
};

static greg_t general_register(const greg_t *registers, unsigned number) {
    static const int places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                 REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15};
    return registers[places[number]];
}

/* All of AMX has three bytes of VEX, for the opcode map 0F38, and then the opcode and ModRM. */
static bool is_in_map_0f38(const uint8_t *code) {
    return code[0] == 0xC4 && (code[1] & 31) == 2;
}

static struct instruction decode(const uint8_t *code, const greg_t *registers) {
    const unsigned inverted = ~(unsigned)code[1], mod = code[4] >> 6, no_index = 4;
    struct instruction op = {.opcode = code[3],
                             .prefix = code[2] & 3,
                             .reg = (code[4] >> 3 & 7) | (inverted >> 7 & 1) << 3,
                             .rm = (code[4] & 7) | (inverted >> 5 & 1) << 3,
                             .vvvv = ~(unsigned)code[2] >> 3 & 15,
                             .has_address = mod != 3,
                             .length = 5};
    if (!op.has_address)
        return op;
    unsigned base = op.rm;
    if (base % 8 == 4) {
        unsigned sib = code[op.length++], index = (sib >> 3 & 7) | (inverted >> 6 & 1) << 3;
        base = (sib & 7) | (base & 8);
        op.pitch = index == no_index ? 0 : general_register(registers, index) * (1 << (sib >> 6));
    }
    require(mod == 1 || (mod == 0 && base % 8 != 5), "a long displacement is not simulated");
    greg_t displacement = mod == 1 ? byte_value(code[op.length++], true) : 0;
    memcpy(&op.address, &(greg_t){general_register(registers, base) + displacement},
           sizeof op.address);
    return op;
}

static void execute(struct instruction op) {
    enum {
        CONTROL = 0x49,
        MOVE = 0x4B,
        MULTIPLY_HALVES = 0x5C,
        MULTIPLY_BYTES = 0x5E
    };
    require(op.opcode != MOVE || op.address, "a load or a store has no address");
    if (op.opcode == CONTROL && op.prefix == NO_PREFIX && op.has_address) {
        configure((const struct configuration *)(op.address + op.pitch));
    } else if (op.opcode == CONTROL && op.prefix == NO_PREFIX) {
        memset(&state, 0, sizeof state);
    } else if (op.opcode == CONTROL && op.prefix == PREFIX_F2) {
        *tile(op.reg) = (union tile){0};
    } else if (op.opcode == MOVE && op.prefix == PREFIX_F3) {
        for (unsigned row = 0; row < ROWS; row++)
            memcpy(op.address + row * op.pitch, tile(op.reg)->bytes[row], ROW_BYTES);
    } else if (op.opcode == MOVE && op.prefix != NO_PREFIX) {
        for (unsigned row = 0; row < ROWS; row++)
            memcpy(tile(op.reg)->bytes[row], op.address + row * op.pitch, ROW_BYTES);
    } else if (op.opcode == MULTIPLY_HALVES && op.prefix == PREFIX_F3) {
        multiply_bf16(tile(op.reg), tile(op.rm), tile(op.vvvv));
    } else {
        require(op.opcode == MULTIPLY_BYTES, "an instruction is not simulated");
        multiply(tile(op.reg), tile(op.rm), op.prefix == PREFIX_F2 || op.prefix == PREFIX_F3,
                 tile(op.vvvv), op.prefix == PREFIX_F2 || op.prefix == PREFIX_66);
    }
}

static void on_illegal_instruction(int signal, siginfo_t *info, void *context) {
    (void)signal;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    require(is_in_map_0f38(info->si_addr), "an illegal instruction is none of AMX's");
    struct instruction op = decode(info->si_addr, registers);
    execute(op);
    registers[REG_RIP] += op.length;
}

/* ---- The system ---- */

/* LLVM would put a handler of its own in the place of this one. */
int sigaction(int sig, const struct sigaction *act, struct sigaction *oact) {
    const struct sigaction own = {.sa_sigaction = on_illegal_instruction, .sa_flags = SA_SIGINFO};
    return REAL(sigaction)(sig, sig == SIGILL ? &own : act, oact);
}

long syscall(long sysno, ...) {
    enum {
        GET_SUPPORTED_STATE = 0x1021,
        REQUEST_STATE = 0x1023,
        TILE_STATE = 18
    };
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (unsigned i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    bool asks = sysno == SYS_arch_prctl && (int)words[0] == GET_SUPPORTED_STATE;
    bool requests = sysno == SYS_arch_prctl && (int)words[0] == REQUEST_STATE;
    const char *refusal = getenv("SIMULATOR_REFUSES_AMX");
    if (requests && refusal) {
        errno = (int)strtol(refusal, NULL, 10);
        return -1;
    }
    long result = REAL(syscall)(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (asks) /* NOLINTNEXTLINE(performance-no-int-to-ptr): a system call takes only integers */
        *(unsigned long *)words[1] |= 1UL << TILE_STATE;
    if (requests && words[1] == TILE_STATE) {
        is_permitted = true;
        return sigaction(SIGILL, NULL, NULL);
    }
    return asks ? 0 : result;
}
