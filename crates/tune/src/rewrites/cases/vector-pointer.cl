// Case: an aligned load
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    *o = vload4(n, t + i + 8).x;
}

// Case: aligned only for a narrower vector
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    *o = vload8(0, t + i).x;
}

// Case: an index that moves
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    i++;
    *o = vload4(0, &t[i]).x;
}

// Case: a pointer that moves
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    t++;
    *o = vload4(0, t).x;
}

// Case: a vector of three
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    *o = vload3(0, t).x;
}

// Case: a store
// Step: reach o
kernel void k(global const float *t, global float *o, int n)
{
    int i = n << 2;
    vstore2(n * 2.0f, 1, o);
}

// Case: a type that a macro gives
// Step: reach t; with -D REAL=float
kernel void k(global const REAL *t, global float *o, int n)
{
    *o = vload4(n, t).x;
}

// Case: a fraction times four
// Step: reach t
kernel void k(global const float *t, global float *o, int n)
{
    float part = n / 7.0f;
    int skip = (int)(part * 4);
    *o = vload4(0, t + skip).x;
}

// Case: a multiple that a macro gives
// Step: reach t; with -D PITCH=8
kernel void k(global const float *t, global float *o, int n)
{
    *o = vload4(0, t + n * PITCH).x;
}

// Case: the offset is no integer
// Step:
kernel void k(global const float *a, global float *o)
{
    o[get_global_id(0)] = vload4(get_global_id(0) * 0.5f, a).x;
}
