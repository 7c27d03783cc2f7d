// Case: through a pointer and a helper
// Step: ; with -D BINS=32
void bump(local float *counts, int at) { counts[at]++; }
kernel void k(global float *o, int n)
{
    local float all[64 * BINS];
    local float *own = all + get_local_id(0) * BINS;
    bump(own, n);
    *o = own[n - 1];
}

// Case: a row for each work-item
// Step:
kernel void k(global float *o, int n)
{
    local float rows[64][32];
    *o = rows[get_local_id(0)][n];
}

// Case: an argument
// Step:
kernel void k(global float *o, local float *all, int n)
{
    *o = all[get_local_id(0) * 32 + n];
}

// Case: an argument that holds more
// Step:
kernel void k(global float *o, local float *all, int n)
{
    *o = all[get_local_id(0) * 16 + n];
}

// Case: the length of a part is called index
// Step:
// One dimension.
kernel void k(global float *o, local float *all, int index)
{
    *o = all[get_local_id(0) * index * 4 + 1];
}
