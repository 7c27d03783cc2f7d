// Case: a sum that does not start at zero
// Step: 128
// One dimension.
kernel void k(global const float *in, global float *o, int n)
{
    size_t row = get_global_id(0);
    float sum = 1;
    for (int c = 0; c < n; c++)
        sum += in[row * n + c];
    o[row] = sum;
}

// Case: a sparse row, summed in memory
// Step: 32
// One dimension.
kernel void k(global const int *starts, global const float *in, global float *o, int n)
{
    int row = get_global_id(0);
    o[row] = 0;
    if (row < n)
        for (int at = starts[row]; at < starts[row + 1]; at++)
            o[row] += in[at];
}

// Case: a value that is carried
// Step:
// One dimension.
kernel void k(global const float *in, global float *o, int n)
{
    float sum = 0;
    for (int c = 0; c < n; c++)
        sum = sum * 2 + in[get_global_id(0) * n + c];
    *o = sum;
}

// Case: the running sum is stored
// Step:
// One dimension.
kernel void k(global const float *in, global float *o, int n)
{
    float sum = 0;
    for (int c = 0; c < n; c++) {
        sum += in[get_global_id(0) * n + c];
        o[get_global_id(0) * n + c] = sum;
    }
}

// Case: a loop that may end early
// Step:
// One dimension.
kernel void k(global const float *in, global float *o, int n)
{
    for (int c = 0; c < n; c++)
        if (in[get_global_id(0) * n + c] > 0)
            break;
}

// Case: a later read of what the loop stores
// Step:
// One dimension.
kernel void k(global float *o, int n)
{
    for (int c = 0; c < n; c++)
        o[get_global_id(0) * n + c] = c;
    o[get_global_id(0) * n] += 1;
}

// Case: fractions summed in an integer
// Step:
// One dimension.
kernel void k(global const float *in, global int *o, int n)
{
    int sum = 0;
    for (int c = 0; c < n; c++)
        sum += in[get_global_id(0) * n + c];
    *o = sum;
}

// Case: an array in a struct carries a count
// Step: 128
// One dimension.
typedef struct { int words[1]; } State;
kernel void k(global const float *a, global float *o, int n)
{
    int row = get_global_id(0);
    float sum = 0;
    State state = {{0}};
    for (int i = 0; i < n; i++) {
        sum += a[row * n + i];
        state.words[0] += 1;
    }
    o[row] = sum + state.words[0];
}

// Case: an unsigned start may have wrapped
// Step: 128
// One dimension.
kernel void k(global const float *a, global float *o, int n)
{
    uint row = get_global_id(0);
    float sum = 0;
    for (uint i = row - 1; i < n; i++)
        sum += a[row * 64 + i];
    o[row] = sum;
}

// Case: the type of the sum is defined in the kernel
// Step: 128
// One dimension.
typedef int real;
kernel void k(global const float *a, global float *o, int n)
{
    typedef float real;
    real sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[get_global_id(0) * n + i];
    o[get_global_id(0)] = sum;
}

// Case: a helper reads the sum in memory
// Step: 128
// One dimension.
float so_far(global float *sums) { return sums[get_global_id(0)]; }
kernel void k(global const float *a, global float *o, int n)
{
    int row = get_global_id(0);
    for (int i = 0; i < n; i++)
        o[row] += a[row * n + i] * so_far(o);
}

// Case: a jump leads past the loop
// Step: 128
// One dimension.
kernel void k(global const float *a, global float *o, int n)
{
    int row = get_global_id(0);
    float sum = 0;
    if (n == 0)
        goto done;
    for (int i = 0; i < n; i++)
        sum += a[row * n + i];
done:
    o[row] += sum + 1;
}
