// Case: every work-item function
// Step:
kernel void k(global float *o)
{
    o[get_global_id(1)] = get_num_groups(0);
}

// Case: a dimension that varies
// Step:
kernel void k(global float *o)
{
    for (int d = 0; d < 2; d++) o[get_global_id(d)] = 1;
}

// Case: a header's helpers are copied
// Step:
#include "lib.h"
kernel void k(global float *o)
{
    o[place()] = 1;
}
// Header:
int column(void) { return get_global_id(0); }
int place(void) { return column() * 64 + get_global_id(1); }

// Case: so are those of a kernel that this build skips
// Step:
int column(void) { return get_global_id(0); }
#ifdef OTHER
kernel void other(global float *o) { o[column()] = 2; }
#else
kernel void k(global float *o)
{
    o[column()] = 1;
}
#endif
