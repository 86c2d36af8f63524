/* CRC-32C (Castagnoli), as in iSCSI and ext4. The checksum of no bytes is 0. */
#ifndef CRC32C_H
#define CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Extends the checksum `before` over `data`. */
uint32_t crc32c(uint32_t before, const void *data, size_t bytes);

/* Like crc32c, without the processor's CRC instruction. */
uint32_t crc32c_portable(uint32_t before, const void *data, size_t bytes);

/* Returns a piece's contribution to the checksum of a message in which `bytes_after` bytes follow
 * the piece. The message's checksum is the XOR of all contributions, so pieces can be summed in any
 * order. */
uint32_t crc32c_shift(uint32_t piece, uint64_t bytes_after);

#endif
