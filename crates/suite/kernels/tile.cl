// The timed 2-D kernel: every work-item stores one element of a square. The third dimension only repeats it.
// The table is declared by the switches of table.cl, but an IMAGE is an image2d_t, and STAGED stages a tile.
//
//   RADIUS         store the sum of the neighbours this near, clamped to the edge. Otherwise, transpose
//   COLUMNS, ROWS  the shape of a work-group, with STAGED

#ifdef IMAGE
#define SOURCE read_only image2d_t table
#define CHANNELS_1(texel) (texel).x
#define CHANNELS_2(texel) (texel).xy
#define CHANNELS_4(texel) (texel)
#define ELEMENT(x, y) JOIN(CHANNELS_, WIDTH)(read_imageui(table, to_edge, (int2)(x, y)))
#define CLAMPED ELEMENT
#else
#ifdef STAGED
#define SOURCE __global const vector_t *table
#else
#define SOURCE SPACE QUALIFIER vector_t *RESTRICT table
#endif
#define ELEMENT(x, y) table[(y) * side + (x)]
#define CLAMPED(x, y) ELEMENT(clamp(x, 0, side - 1), clamp(y, 0, side - 1))
#endif

__kernel void tile_table(SOURCE, __global vector_t *out, int side)
{
#ifdef IMAGE
    const sampler_t to_edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
#endif
    int x = get_global_id(0), y = get_global_id(1);
    int column = get_local_id(0), row = get_local_id(1);
    bool is_inside = x < side && y < side;

#if defined(RADIUS)
#ifdef STAGED
    __local vector_t tile[ROWS + 2 * RADIUS][COLUMNS + 2 * RADIUS];
    for (int j = row; j < ROWS + 2 * RADIUS; j += ROWS)
        for (int i = column; i < COLUMNS + 2 * RADIUS; i += COLUMNS)
            tile[j][i] = CLAMPED(x - column + i - RADIUS, y - row + j - RADIUS);
    barrier(CLK_LOCAL_MEM_FENCE);
#define NEIGHBOUR(i, j) tile[row + RADIUS + j][column + RADIUS + i]
#else
#define NEIGHBOUR(i, j) CLAMPED(x + i, y + j)
#endif
    vector_t sum = 0;
    for (int j = -RADIUS; j <= RADIUS; j++)
        for (int i = -RADIUS; i <= RADIUS; i++)
            sum += NEIGHBOUR(i, j);
    if (is_inside)
        out[y * side + x] = sum;

#elif defined(STAGED)
    // The extra column keeps the lanes that read down a column in different banks.
    __local vector_t tile[ROWS][COLUMNS + 1];
    if (is_inside)
        tile[row][column] = ELEMENT(x, y);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint lane = row * COLUMNS + column;
    int from_column = lane / ROWS, from_row = lane % ROWS;
    x += from_column - column;
    y += from_row - row;
    if (x < side && y < side)
        out[x * side + y] = tile[from_row][from_column];

#else
    if (is_inside)
        out[x * side + y] = ELEMENT(x, y);
#endif
}
