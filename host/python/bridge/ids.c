/* Looks up one id. Building the public call's structs in Python would cost more than the lookup. */
#include "bridge.h"

int64_t bridge_row_with_id(const bitmill_index *index, const char *id) {
    bitmill_id_list list = {sizeof list, .ignore_missing = true, .count = 1, .ids = &id};
    uint64_t row = 0;
    size_t found = 0;
    if (bitmill_index_lookup(index, &list, &row, 1, &found, NULL) != BITMILL_OK || found > 1)
        return BRIDGE_UNDECIDED;
    return found ? (int64_t)row : BRIDGE_NO_ROW;
}
