/* The lines of a text file, gzipped or not, in bounded memory. */
#ifndef LINES_H
#define LINES_H

#include "input.h"

#define LINE_BUFFER_BYTES MIB /* which a line must fit in */

struct lines {
    struct input *input;
    struct gzFile_s *file;
    char *buffer;
    size_t start, end; /* of what has been read but not yet given out */
    size_t number;     /* of the last line given out, from 1 */
    bool at_end, after_return;
};

/* Close them even if this fails. Nothing may have been read from the input. */
bool lines_open(struct lines *lines, struct input *input);
void lines_close(struct lines *lines);

/* The next line, without its LF, CRLF or CR, to use and change until the next call. NULL at the end
 * and after a failure. */
char *lines_next(struct lines *lines);

#endif
