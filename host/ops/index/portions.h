/* How many new rows each device gets, as a pure function. */
#ifndef INDEX_PORTIONS_H
#define INDEX_PORTIONS_H

#include "basics.h"

/* A device's part of an index, in rows. */
struct portion {
    double speed;     /* 0 if it is to get none */
    size_t room;      /* for rows with all that belongs to them */
    size_t code_room; /* for their codes alone, which is no less */
    size_t held;
    size_t added; /* the result */
};

/* Divides `rows` so that the devices finish a scan together, as far as their room allows. Some
 * speed must be above 0. The index's last rows are on device `last`, which keeps taking rows until
 * it has somewhat too many: only neighbours on one device can be merged. */
void apportion(struct portion *portions, size_t count, size_t last, size_t rows);

#endif
