// Case: a run from zero
// Step: ; with -D RUN=8
kernel void k(global const float *in, global float *o)
{
    size_t i = get_global_id(0);
    for (int k = 0; k < RUN; k++)
        o[i * RUN + k] = in[i * RUN + k];
}

// Case: a run that the data cuts short
// Step:
kernel void k(global float *o, int run, int n)
{
    int start = get_global_id(0) * run, end = min(start + run, n);
    for (int at = start; at < end; at++)
        o[at] *= 2;
}

// Case: a scan within the run
// Step:
kernel void k(global float *o)
{
    for (int k = 0; k < 8; k++)
        o[get_global_id(0) * 8 + k] += o[get_global_id(0) * 8 + k - 1];
}

// Case: runs that overlap
// Step:
kernel void k(global const float *in, global float *o)
{
    for (int k = 0; k < 8; k++)
        o[get_global_id(0) * 8 + k] = in[get_global_id(0) * 4 + k];
}

// Case: the counter is used alone
// Step:
kernel void k(global float *o)
{
    for (int k = 0; k < 8; k++)
        o[get_global_id(0) * 8 + k] = k;
}

// Case: a sum for each work-item
// Step:
kernel void k(global const float *in, global float *o)
{
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += in[get_global_id(0) * 8 + k];
    *o = sum;
}

// Case: an unsigned run may start below zero
// Step:
// One dimension.
kernel void k(global const float *a, global float *o, int each, int shift)
{
    uint first = get_global_id(0) * each + shift;
    for (uint i = first; i < first + each; i++)
        o[i] = a[i];
}

// Case: the length of a run is defined again
// Step:
// One dimension.
#define EACH 8
kernel void k(global const float *a, global float *o)
{
    int first = get_global_id(0) * EACH;
#undef EACH
#define EACH 4
    for (int i = 0; i < EACH; i++)
        o[first + i] = a[first + i];
}
