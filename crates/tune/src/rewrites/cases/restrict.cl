// Case: an array parameter becomes a pointer
// Step:
kernel void k(global float a[][4], global float *o)
{
    *o = a[0][1];
}

// Case: a caller may pass one buffer twice
// Step:
kernel void k(global float *a, global float *o)
{
    *o = *a;
}
kernel void in_place(global float *b) { k(b, b); }

// Case: not on what work-items share across a barrier
// Step:
kernel void k(global float *a, global float *o)
{
    *o = *a;
    barrier(1);
    o[1] = o[2];
}
