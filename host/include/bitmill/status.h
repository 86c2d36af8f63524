/* Versions, statuses and error messages.
 *
 * Every function that can fail returns a status and takes a last argument `error`, which may be
 * NULL. The library never prints, exits or aborts.
 *
 * A struct that starts with `struct_size` may grow at its end in a later release. Zero it, set
 * `struct_size` to its sizeof, then fill in what you need: zero means the default wherever a
 * field's comment names one. */
#ifndef BITMILL_STATUS_H
#define BITMILL_STATUS_H

#define BITMILL_VERSION_MAJOR 0
#define BITMILL_VERSION_MINOR 3
#define BITMILL_VERSION_PATCH 0

#if defined(_WIN32) && defined(BITMILL_EXPORTS) /* as only bitmill's own build defines */
#define BITMILL_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define BITMILL_API __attribute__((visibility("default")))
#else
#define BITMILL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values: treat any that you do not know as a failure.
 *
 * BITMILL_UNSUPPORTED means that the named variant cannot run this problem on this device, or what
 * a function's comment says. BITMILL_DEVICE_FAILED covers any other OpenCL error, a failed
 * self-test, a kernel cache that cannot be written, and a call after fork. */
typedef enum bitmill_status {
    BITMILL_OK = 0,
    BITMILL_INVALID_ARGUMENT = 1, /* an argument or an operand's value breaks a rule */
    BITMILL_UNSUPPORTED = 2,
    BITMILL_NO_DEVICE = 3,
    BITMILL_OUT_OF_MEMORY = 4, /* on the host or on the device */
    BITMILL_BUILD_FAILED = 5,  /* the driver rejected a kernel; on_build gets the log */
    BITMILL_DEVICE_FAILED = 6,
    BITMILL_CANCELLED = 7, /* the call's on_progress returned false */
    BITMILL_BAD_FILE = 8,  /* damaged, cut short, or from a later version */
    BITMILL_IO_FAILED = 9, /* the system could not read or write a file */
} bitmill_status;

/* Written by every call that is given one. After success the message is empty. This struct will
 * not grow. */
typedef struct bitmill_error {
    bitmill_status status;
    char message[508]; /* one line that names the argument, its value and the rule */
} bitmill_error;

/* The version of the library in use, as "MAJOR.MINOR.PATCH". The text is static. */
BITMILL_API const char *bitmill_version(void);

#ifdef __cplusplus
}
#endif
#endif
