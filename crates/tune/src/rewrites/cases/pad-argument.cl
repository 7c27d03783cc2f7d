// Case: a flat tile
// Step:
kernel void k(global float *o, local float *tile, int n)
{
    *o = tile[n * 32];
}

// Case: another type
// Step:
kernel void k(global float *o, local float *tile, int n)
{
    *o = ((local float2 *)tile)[n * 16].x;
}
