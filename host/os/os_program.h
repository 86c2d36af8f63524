/* What only the command needs: its arguments, its standard streams, and the supervisor. The
 * supervisor reports why a run crashed or was stopped, and removes the run's temporary files. */
#ifndef OS_PROGRAM_H
#define OS_PROGRAM_H

#include <stdbool.h>

/* Call this first. Afterwards the arguments and the console are UTF-8 on Windows, the standard
 * streams are binary, and no file can take the descriptor of a closed standard stream. A broken
 * pipe or a limit on file size makes a write fail, instead of ending the process. */
void os_start_program(int *argc, char ***argv);

/* Whether a write to a stream has just failed because its pipe was closed at the other end. */
bool os_pipe_is_broken(void);

enum {
    MOST_OUTPUTS = 8 /* the most outputs that can be open at once */
};

enum os_ending {
    OS_CRASHED,
    OS_MAPPING_FAULT, /* a crash that the truncation of a mapped file may have caused */
    OS_STOPPED        /* by Ctrl-C or another request */
};

/* Tells the user how the run ended, and returns the exit status. For OS_STOPPED that status is
 * ignored, and the process ends as shells expect of a stopped program. The function may be called
 * on another thread, or in a parent process whose memory is as it was at os_supervise. */
typedef int os_report_function(enum os_ending ending, const char *cause);

/* Starts the supervisor, and returns in the process that does the work. Call this before any thread
 * has started. */
void os_supervise(os_report_function *report);

/* A request to stop, such as Ctrl-C, is deferred between these two calls. */
void os_begin_uninterrupted(void);
void os_end_uninterrupted(void);

#endif
