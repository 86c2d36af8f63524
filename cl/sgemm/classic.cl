/* The textbook kernels, kept to measure the tuned ones against. An item owns one element of a
 * TILE_M x TILE_N tile of C. It reads its terms itself, or, where TILE_K is defined, the group
 * first brings a square of each factor into local memory. With IMAGES, reads go through images. */
#include "sgemm/problem.cl"

#ifdef IMAGES
constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#define IMAGE_PARAMETERS , read_only image2d_t a_image, read_only image2d_t b_image
#define READ_A(row, term) read_imagef(a_image, exact, (int2)(term, row)).x
#define READ_B(column, term) read_imagef(b_image, exact, (int2)(column, term)).x

KERNEL void fill_image(write_only image2d_t image, INPUT(from), ulong row_stride,
                       ulong column_stride) {
    uint width = get_image_width(image), x = get_global_id(0) % width, y = get_global_id(0) / width;
    if (y < get_image_height(image))
        write_imagef(image, (int2)(x, y),
                     AT(const float, from)[y * row_stride + x * column_stride]);
}
#else
#define IMAGE_PARAMETERS
#define READ_A(row, term) term_of(FACTOR_OF(a, batch), row, term)
#define READ_B(column, term) term_of(FACTOR_OF(b, batch), column, term)
#endif

KERNEL void multiply(PROBLEM IMAGE_PARAMETERS) {
    ulong down = DIVIDE_UP(m, TILE_M), across = DIVIDE_UP(n, TILE_N), tile = get_group_id(0);
    uint y = get_local_id(0) / TILE_N, x = get_local_id(0) % TILE_N;
    ulong batch = tile / (down * across);
    ulong row = tile / across % down * TILE_M + y, column = tile % across * TILE_N + x;
    float sum = 0;
#ifdef TILE_K
    local float a_tile[TILE_M][TILE_K], b_tile[TILE_K][TILE_N];
    for (ulong first = 0; first < k; first += TILE_K) {
        a_tile[y][x] = row < m && first + x < k ? READ_A(row, first + x) : 0;
        b_tile[y][x] = column < n && first + y < k ? READ_B(column, first + y) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint term = 0; term < TILE_K; term++)
            sum += a_tile[y][term] * b_tile[term][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    for (ulong term = 0; term < k && row < m && column < n; term++)
        sum += READ_A(row, term) * READ_B(column, term);
#endif
    global float *c = RESULT_OF(batch) + row * ldc + column;
    if (row < m && column < n)
        *c = BLEND(sum, *c);
}
