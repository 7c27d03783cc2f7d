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
