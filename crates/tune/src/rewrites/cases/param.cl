// Case: the source's own definition
// Step: STEP=2
#define STEP 1
kernel void k(global float *o)
{
    *o = STEP;
}
