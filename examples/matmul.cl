// Multiplies square matrices in tiles. Each work-item sums ROWS results, and the macros are tuned with --param.
//
//     clmembench tune examples/matmul.cl --global 1024,1024/ROWS --local TILE,TILE/ROWS \
//         --param TILE=16,8,32,64 --param ROWS=1,2,4,8,16 --where 'ROWS <= TILE' \
//         --arg a=random:4MiB --arg b=random:4MiB --arg product=out:4MiB --arg side=1024

__kernel void multiply(__global const float *a, __global const float *b, __global float *product, int side)
{
    __local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int column = get_local_id(0), first_row = get_local_id(1) * ROWS;
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    float sums[ROWS] = {0};
    for (int start = 0; start < side; start += TILE) {
        for (int row = first_row; row < first_row + ROWS; row++) {
            a_tile[row][column] = a[(top + row) * side + start + column];
            b_tile[row][column] = b[(start + row) * side + left + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            for (int row = 0; row < ROWS; row++)
                sums[row] += a_tile[first_row + row][k] * b_tile[k][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int row = 0; row < ROWS; row++)
        product[(top + first_row + row) * side + left + column] = sums[row];
}
