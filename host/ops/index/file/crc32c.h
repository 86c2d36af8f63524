/* CRC-32C (Castagnoli), as in iSCSI and ext4. That of no bytes is 0. */
#ifndef CRC32C_H
#define CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* The checksum of some bytes whose checksum is `before`, followed by `data`. */
uint32_t crc32c(uint32_t before, const void *data, size_t bytes);

/* The same without the processor's own instruction. */
uint32_t crc32c_portable(uint32_t before, const void *data, size_t bytes);

/* What a piece adds to the checksum of a whole in which `bytes_after` follow it. The checksum of
 * the whole is the XOR of these over its pieces, so they can be taken in any order. */
uint32_t crc32c_shift(uint32_t piece, uint64_t bytes_after);

#endif
