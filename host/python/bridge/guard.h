/* The code that the command shares gives up through console.h, which there ends the program. Here
 * it ends the work of one guarded call. */
#ifndef GUARD_H
#define GUARD_H

#include "bridge.h"

/* `work` must keep all that it allocates within reach of `task`, since it may not return. */
bitmill_status run_guarded(void (*work)(void *task), void *task, bridge_messages *messages);

#endif
