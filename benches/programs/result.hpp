// The one line that each workload prints.
#include <chrono>
#include <cstdio>
#include <vector>

template <typename Work> void timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<double> digest = work();
    const std::chrono::duration<double> length = std::chrono::steady_clock::now() - start;
    std::printf("RESULT {\"seconds\": %f, \"digest\": [", length.count());
    for (std::size_t at = 0; at < digest.size(); at++)
        std::printf("%s%.17g", at ? ", " : "", digest[at]);
    std::puts("]}");
}
