// Case: a product
// Step: 4x4
kernel void k(global const float *a, global const float *b, global float *o, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[y * n + i] * b[i * n + x];
    o[y * n + x] = sum;
}

// Case: with no rows, nothing reads the columns
// Step: 4x4
kernel void k(global const float *a, global const float *b, global float *o, int n, int rows)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (y >= rows)
        return;
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[y * n + i] * b[i * n + x];
    o[y * n + x] = sum;
}

// Case: a stencil whose size is a macro
// Step: 4 outputs; with -D TAPS=5
// One dimension.
kernel void k(global const float *in, global float *o, int n)
{
    int x = get_global_id(0);
    if (x >= n)
        return;
    float most = 0;
    for (int i = 0; i < TAPS; i++)
        most = fmax(most, in[x + i]);
    o[x] = most;
}

// Case: a triangle
// Step:
kernel void k(global const float *a, global const float *b, global float *o, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x <= y)
        for (int i = 0; i < n; i++)
            o[y * n + x] += a[y * n + i] * b[i * n + x];
}

// Case: a load that the data guards
// Step:
kernel void k(global const float *a, global const float *b, global float *o, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        if (b[i] > 0)
            sum += a[get_global_id(0) + i];
    *o = sum;
}

// Case: an input that is written
// Step:
kernel void k(global float *a, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[get_global_id(0) + i];
    a[get_global_id(0)] = sum;
}

// Case: a test that is no bound
// Step:
kernel void k(global const float *a, global float *o, int n)
{
    if (get_global_id(0) % 2)
        for (int i = 0; i < n; i++)
            o[get_global_id(0)] += a[get_global_id(0) + i];
}

// Case: a loop whose length is data
// Step:
kernel void k(global const float *a, global float *o, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < a[get_global_id(0) + i]; j++)
            sum += j;
    *o = sum;
}

// Case: a helper ends only behind the guard
// Step: 4x4
int bits(int value) { int count = 0; while (value) { value >>= 1; count++; } return count; }
kernel void k(global const float *a, global const float *b, global float *o, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n)
        return;
    int column = bits(n - x);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[y * n + i] * b[i * n + column];
    o[y * n + x] = sum;
}
