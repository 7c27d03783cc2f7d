// Case: the general case and the kernel's own header stay
// Step:
#if 0
kernel
#else
kernel __attribute__((reqd_work_group_size(8, 8, 1)))
#endif
void k(global float *o, int n, int m)
{
    local int c;
    for (; n > 0; n--) o[m] = c;
}

// Case: on every argument
// Step: m = 8
#if 0
kernel
#else
kernel __attribute__((reqd_work_group_size(8, 8, 1)))
#endif
void k(global float *o, int n, int m)
{
    local int c;
    for (; n > 0; n--) o[m] = c;
}

// Case: on a divisor, without the size that only guards
// Step: base = 8
kernel void k(global uint *o, uint base, int n)
{
    if (get_global_id(0) < n) o[get_global_id(0)] %= base;
}

// Case: the size of a tile is defined in the kernel
// Step:
kernel void k(global float *o, int n)
{
#define SIDE 8
    local float tile[SIDE];
    for (int i = 0; i < n; i++)
        tile[i] = i;
    o[0] = tile[1];
#undef SIDE
}

// Case: the address of a whole tile is taken
// Step:
kernel void k(global float4 *o, int n)
{
    local float tile[8];
    for (int i = 0; i < n; i++)
        tile[i] = i;
    o[0] = *(local float4 *)&tile;
}
