// Counts the rounds of two nested loops. Each round hangs on the one before, so none can be skipped.

__kernel void count_rounds(__global uint *out, uint outer_rounds, uint inner_rounds, uint state)
{
    uint rounds = 0;
    for (uint outer = 0; outer < outer_rounds; outer++) {
        for (uint inner = 0; inner < inner_rounds; inner++) {
            // The host starts the state odd, and it stays so. The compiler cannot know, and has to count.
            state = (state ^ (state >> 7 << 1)) * 0x9E3779B1u;
            rounds += (state != 0);
        }
    }
    out[0] = rounds;
    out[1] = state;
}
