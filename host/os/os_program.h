/* What only the command needs: its arguments and standard streams, and the supervisor, which lives
 * to say why a run crashed or was stopped, and sees that it leaves no temporary files. */
#ifndef OS_PROGRAM_H
#define OS_PROGRAM_H

#include <stdbool.h>

/* Call it first. Afterwards the arguments and the console are UTF-8 on Windows, the standard
 * streams are binary, and no file can take the place of one that is closed. A closed pipe or a
 * limit on a file's size fails the write, and does not end the process. */
void os_start_program(int *argc, char ***argv);

/* Whether a write to a stream has just failed because its pipe was closed at the other end. */
bool os_reader_has_gone(void);

enum {
    MOST_OUTPUTS = 8 /* that are open at once */
};

enum os_ending {
    OS_CRASHED,
    OS_LOST_PAGE, /* a crash that a mapped file may have caused, by being cut short */
    OS_STOPPED    /* by Ctrl-C or another request */
};

/* Tells the user, and returns the exit status. A run that was stopped ignores that status, and ends
 * in the way that shells expect. It may be called in a copy of the process as it was at
 * os_supervise, or on another thread. */
typedef int os_report_function(enum os_ending ending, const char *cause);

/* Returns in the process that is to do the work. Call it before any thread has started. */
void os_supervise(os_report_function *report);

/* Between these two, a request to stop waits. */
void os_begin_uninterrupted(void);
void os_end_uninterrupted(void);

#endif
