// Case: rows
// Step:
kernel void k(global float *o)
{
    local float t[4][1 << 5];
    *o = t[1][2];
}

// Case: a flat tile
// Step:
kernel void k(global float *o, int n)
{
    local float t[64];
    *o = t[n * 8];
}

// Case: a vector load
// Step:
kernel void k(global float *o)
{
    local float t[4][4];
    *o = vload4(1, &t[0][0]).x;
}

// Case: a pointer to a row
// Step:
kernel void k(global float *o)
{
    local float t[4][4];
    local float *row = t[1];
    *o = row[3];
}

// Case: an index that runs into the next row
// Step:
kernel void k(global float *o)
{
    local float t[4][4];
    *o = t[1][get_local_id(0)];
}

// Case: an index with a side effect
// Step:
kernel void k(global float *o, int n)
{
    local float t[64];
    *o = t[n++ * 8];
}

// Case: a branch that is switched off is padded too
// Step: ; with -D WIDE=0
kernel void k(global float *o, int n)
{
    local float t[128];
    *o = t[n * 8];
#if WIDE
    *o += t[n + 64];
#endif
}

// Case: one that takes a pointer keeps the original
// Step:
kernel void k(global float *o, int n)
{
    local float t[128];
    *o = t[n * 8];
#ifdef VECTORS
    *o += vload4(n, t).x;
#endif
}

// Case: a helper that is named like an atomic
// Step:
void atomic_two(local int *p) { atomic_inc(p); atomic_inc(p + 1); }
kernel void k(global float *o, int n)
{
    local int t[64];
    atomic_two(&t[n * 2]);
}

// Case: rows in a helper
// Step:
float corner(local float rows[][4]) { return rows[3][3]; }
kernel void k(global float *o)
{
    local float t[4][4];
    *o = corner(t);
}

// Case: a loop that goes by its size
// Step:
kernel void k(global float *o, int n)
{
    local float t[64];
    for (int i = 0; i < sizeof(t) / 4; i++)
        t[i] = t[n * 8];
}
