// Case: a store that only two flips bring together
// Step: stage t
#ifdef REUSE
#define SPARE t
#else
#define SPARE o
#endif
kernel void k(global float *t, global float *o)
{
#ifdef CLEAR
    SPARE[1] = 0;
#endif
    o[get_global_id(0)] = t[get_local_id(0)];
}

// Case: an array is passed down, and other kernels keep theirs
// Step:
constant float T[64] = {1};
float f(void) { return T[sizeof(T) / 8]; }
kernel void k(global float *o)
{
    *o = f();
}
kernel void other(global float *o) { *o = f(); }

// Case: a size that may follow an argument holds only for today's value
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        *o += t[i];
}

// Case: a pointer that moves
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        *o += *t++;
}

// Case: masks and data bound an index
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        o[i] = t[i & 63] + t[(int)o[i]];
}

// Case: a part for each work-item is no table
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        *o += t[get_global_id(0)];
}

// Case: an array's size follows its macros
// Step: ; with -D SPAN=1
constant float W[2 * SPAN + 1] = {1};
kernel void k(global float *o, int n)
{
    *o = W[n];
}

// Case: an argument's size may follow a macro
// Step: stage t; with -D SPAN=3
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < SPAN; i++)
        *o += t[i];
}

// Case: a default counts as such a macro
// Step: stage t
#ifndef MASK
#define MASK 63
#endif
kernel void k(global const float *t, global float *o, int n)
{
    *o = t[n & MASK];
}

// Case: a pointer that is tested may be null
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    *o = t ? t[3] : 0;
}

// Case: more __local memory than OpenCL promises
// Step: stage t
kernel void k(global const float *t, global float *o, int n)
{
    local float own[8192];
    *o = t[3] + own[n];
}

// Case: a size that follows an argument, read in a helper
// Step:
float pair(global const float *from, int i) { return from[i] + vload2(i, from).y; }
kernel void k(global const float *t, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        *o += pair(t + 1, i);
}

// Case: it is prefetched
// Step: stage t
kernel void k(global const float *t, global float *o)
{
    prefetch(t, 8);
    o[get_global_id(0)] = t[get_local_id(0)];
}

// Case: its overloads differ
// Step: stage t
__attribute__((overloadable)) float at(global const float *p, int i) { return p[i]; }
__attribute__((overloadable)) float at(local const float *p, int i) { return p[i ^ 1]; }
kernel void k(global const float *t, global float *o)
{
    o[get_global_id(0)] = at(t, get_local_id(0));
}
