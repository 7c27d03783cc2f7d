// Case: an index that the source bounds
// Step:
kernel void k(global const uchar *in, global int *bins)
{
    atomic_inc(&bins[in[get_global_id(0)] >> 2]);
}

// Case: any index, and a return
// Step:
kernel void k(global const int *in, global int *bins, int n)
{
    if (get_global_id(0) >= n)
        return;
    atomic_max(bins + in[get_global_id(0)], n);
}

// Case: one element
// Step:
kernel void k(global const int *in, global int *total, int n)
{
    for (int i = 0; i < n; i++)
        atomic_sub(total, in[i]);
}

// Case: the result is used
// Step:
kernel void k(global int *count, global int *o)
{
    o[atomic_inc(count)] = 1;
}

// Case: the buffer is read too
// Step:
kernel void k(global int *bins, global int *o)
{
    atomic_inc(&bins[get_global_id(0) & 7]);
    *o = bins[0];
}

// Case: two kinds may meet
// Step:
kernel void k(global int *bins)
{
    atomic_inc(&bins[get_global_id(0) & 7]);
    atomic_min(&bins[3], 0);
}

// Case: a helper that does more than add
// Step:
void update(global float *p, float v) { float old; do old = *p; while (atomic_cmpxchg((global int *)p, as_int(old), as_int(old * v)) != as_int(old)); }
kernel void k(global float *sum)
{
    update(sum, 2);
}

// Case: a variable hides the function that combines
// Step:
kernel void k(global const int *a, global int *top)
{
    int max = a[get_global_id(0)];
    atomic_max(top, max);
}

// Case: a variable hides the buffer
// Step:
kernel void k(global const int *a, global int *bins)
{
    global int *bin = bins + a[get_global_id(0)];
    {
        int bins = 2;
        atomic_add(bin, bins);
    }
}

// Case: a macro for max would repeat a side effect
// Step:
#define max(a, b) ((a) > (b) ? (a) : (b))
kernel void k(global const int *a, global int *top)
{
    int at = get_global_id(0);
    atomic_max(top, a[at++]);
}

// Case: a barrier stands between the last step of a float sum and its test
// Step:
void add(volatile global float *p, float x)
{
    union { uint bits; float value; } old, sum;
    do { old.value = *p; sum.value = old.value + x; }
    while (atomic_cmpxchg((volatile global uint *)p, old.bits, sum.bits) != old.bits);
}
kernel void k(global const float *a, global float *total)
{
    add(total, a[get_global_id(0)]);
}

// Case: the atomic that would add a group's count is a macro
// Step:
#define atomic_add(to, value) (*(to) = (value))
kernel void k(global const uchar *in, global int *bins)
{
    atomic_inc(&bins[in[get_global_id(0)] >> 2]);
}
