// What tables hold. src/suite/workload/data.rs is the host's side of this file.

#define SCRAMBLE(x)                    \
    x = (x ^ (x >> 16)) * 0x7FEB352Du; \
    x = (x ^ (x >> 15)) * 0x846CA68Bu; \
    x ^= x >> 16

uint scramble(uint x)
{
    SCRAMBLE(x);
    return x;
}
