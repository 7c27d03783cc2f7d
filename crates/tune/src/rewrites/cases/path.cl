// Case: all that carries the pointer changes, and nothing else
// Step: `__constant float *t`
#define IN __global const
float f(IN float *p);
float f(IN float *p) { return *(IN int *)p; }
kernel void k(IN float *t, IN float *u, global float *o)
{
    *o = f(t) + *u;
}

// Case: a helper with other callers is copied
// Step: `__constant float *t`
float f(global float *p) { return *p; }
kernel void k(global float *t, global float *o)
{
    *o = f(t) + f(o);
}

// Case: a typedef is written out
// Step: `__constant float *t`
typedef __global float *P;
kernel void k(P t, P o)
{
    *o = *t;
}

// Case: a pointer that mixes with another stays
// Step: `__constant float *t`
kernel void k(global float *t, global const float *u, global float *o)
{
    *o = *(*u ? t : u);
}

// Case: one that is written stays
// Step: `__constant float *t`
kernel void k(global float *t, global float *o)
{
    *o = *t;
    if (*o < 0) *t = 1;
}

// Case: a branch that writes it
// Step: `__constant float *t`
kernel void k(global float *t, global float *o)
{
    *o = *t;
#ifdef CLEAR
    *t = 0;
#endif
}

// Case: a typedef with two meanings
// Step: `__constant float *t`
#ifdef WIDE
typedef global double *P;
#else
typedef global float *P;
#endif
kernel void k(P t, global float *o)
{
    *o = *t;
}

// Case: it is compared with another buffer
// Step: __constant
kernel void k(global const float *t, global float *o)
{
    o[get_global_id(0)] = t[get_local_id(0)] + (t != o);
}

// Case: a member's qualifier is not the struct's
// Step: __constant
typedef struct { float x; const float y; } Pair;
kernel void k(global const Pair *t, global float *o)
{
    Pair pair = t[get_local_id(0)];
    o[get_global_id(0)] = pair.x + pair.y;
}
