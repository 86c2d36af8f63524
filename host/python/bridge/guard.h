/* Python's side of face.h: giving up ends the work of one guarded call, and notes are kept. */
#ifndef GUARD_H
#define GUARD_H

#include "bridge.h"

/* `work` must keep all that it allocates within reach of `task`, since it may not return. */
bitmill_status run_guarded(void (*work)(void *task), void *task, bridge_messages *messages);

#endif
