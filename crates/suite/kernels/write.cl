// The timed store: every work-group walks the destination.
//
//   COPY  store what the table holds at the same address, and not a ramp
//
// Each launch adds another `salt` to what it stores, so that an earlier launch's output cannot pass for its own.

#define RAMP_1(i) (i)
#define RAMP_2(i) (uint2)(i, i + 1)
#define RAMP_4(i) (uint4)(RAMP_2(i), RAMP_2(i + 2))
#define RAMP_8(i) (uint8)(RAMP_4(i), RAMP_4(i + 4))
#define RAMP_16(i) (uint16)(RAMP_8(i), RAMP_8(i + 8))

__kernel void write_table(__global const uint *restrict table, __global uint *restrict destination,
                          WALK_PARAMETERS, uint seed, uint salt)
{
    INDEX start = FIXED_OFFSET;
    INDEX base = FIRST_BASE;
    for (uint round = 0; round < rounds; round++) {
#define AT(k) (start + base + ACCESS_OFFSET(k))
#ifdef COPY
#define FETCH(k) values[k] = *(__global const vector_t *)(table + AT(k));
#else
#define FETCH(k) values[k] = (JOIN(RAMP_, WIDTH)((uint)AT(k)) * 2u + 1u) * (seed | 1u);
#endif
#define STORE(k) *(__global vector_t *)(destination + AT(k)) = values[k] + salt;
        vector_t values[UNROLL];
        TIMES(UNROLL, FETCH)
        TIMES(UNROLL, STORE)
        base = NEXT_BASE(base);
    }
}
