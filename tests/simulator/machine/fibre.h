/* Fibres for x86-64. swapcontext would make a system call at each of a test's 10^8 switches. */
#ifndef FIBRE_H
#define FIBRE_H

/* Prepares fibre `number`, below MOST_ITEMS, to run `entry`, which must not return. Returns its
 * stack pointer. */
void *fibre_start(unsigned number, void (*entry)(void));

/* Saves the running fibre's stack pointer in `from`, and resumes the fibre whose pointer is `to`.
 */
void fibre_switch(void **from, void *to);

#endif
