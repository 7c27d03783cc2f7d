// Case: through a helper
// Step:
void put(float *all, int at) { all[at] = 1; }
kernel void k(global float *o, int n)
{
    float values[8] = {0}, last;
    put(values, n);
    *o = values[n + 1];
}

// Case: the kernel requires a size
// Step: ; with -D WIDTH=8
__attribute__((reqd_work_group_size(WIDTH, WIDTH, 1)))
kernel void k(global float *o, int n)
{
    float values[8];
    values[n] = 1;
    *o = values[2];
}

// Case: fixed indices
// Step:
kernel void k(global float *o, int n)
{
    float values[8];
    values[1] = n;
    *o = values[1];
}

// Case: a pointer that is moved
// Step:
kernel void k(global float *o, int n)
{
    float values[8];
    float *rest = values + n;
    *rest = 1;
    *o = values[1];
}

// Case: its size is a macro that the kernel defines again
// Step:
#define SLOTS 4
kernel void k(global const int *a, global int *o)
{
#undef SLOTS
#define SLOTS 16
    int counts[SLOTS] = {0};
    counts[a[get_global_id(0)]]++;
    o[get_global_id(0)] = counts[a[0]];
}

// Case: a case leads past its declaration
// Step:
kernel void k(global const int *a, global int *o, int n)
{
    switch (n) {
        int counts[16];
    case 8:
        counts[a[get_global_id(0)]] = 1;
        o[get_global_id(0)] = counts[a[0]];
    }
}

// Case: another build may give its size as a sum
// Step: move; with -D SLOTS=16
kernel void k(global const int *a, global int *o)
{
    int counts[SLOTS] = {0};
    counts[a[get_global_id(0)]]++;
    o[get_global_id(0)] = counts[a[0]];
}
