// Case: a row through a pointer
// Step:
kernel void k(global const float *in, global float *o, int n)
{
    global const float *row = in + get_global_id(0) * n;
    for (int c = 0; c < n; c++)
        o[get_global_id(0)] += row[c] * row[0];
}

// Case: rows that do not fill the buffer
// Step:
kernel void k(global const float *in, global float *o)
{
    *o = in[get_global_id(0) * 7 + 1];
}

// Case: adjacent elements
// Step:
kernel void k(global const float *in, global float *o, int n)
{
    *o = in[n * n + get_global_id(0)];
}
