// Case: a counted loop
// Step:
kernel void k(volatile global float *t, global float *o)
{
    for (int i = 0; i < *t; i++) *o += 1;
}

// Case: a loop that waits in its condition
// Step:
kernel void k(volatile global float *t, global float *o)
{
    float x;
    do x = *t; while (x == 0);
    *o = 1;
}

// Case: a loop that waits in its body
// Step:
kernel void k(volatile global float *t, global float *o)
{
    for (;;) if (*t) break;
    *o = 1;
}

// Case: a buffer that is written
// Step:
kernel void k(volatile global float *t, global float *o)
{
    *o = (*t)++;
}
