// Runs the ops of tests/export/runnable through the example's gpu.hpp, and prints what they give.
#include <cstdio>

#include "gpu.hpp"
#include "ops_head.h"
#include "ops_histogram.h"
#include "ops_lanes.h"
#include "ops_tile.h"

template <class Call, class Planner>
static void show(Gpu &gpu, Planner planner, const Call &call, size_t count, const char *output, size_t shown) {
    ops_plan plan;
    if (!planner(&call, &gpu.limits, &plan)) throw std::runtime_error(plan.refusal);
    std::map<std::string, Floats> inputs;
    for (size_t i = 0; i < count; i++) inputs["x"].push_back(float((i + 2) % 7));
    // The output starts dirty, so that only `init` can make it right.
    inputs[output] = Floats(shown, 5);
    const Floats found = gpu.run(plan, inputs, output);
    const bool whole = plan.buffers[ops_find_buffer(&plan, output)].dtype == OPS_SCALAR_U32;
    std::printf("%s", plan.variant->id);
    for (size_t i = 0; i < shown; i++) {
        uint32_t bits;
        std::memcpy(&bits, &found[i], 4);
        std::printf(" %g", whole ? double(bits) : double(found[i]));
    }
    std::printf("\n");
}

int main() {
    Gpu gpu;
    ops_histogram_call histogram = ops_histogram_defaults();
    histogram.n = 1000, histogram.bins = 5, histogram.xOffset = 1, histogram.xStride = 3;
    show(gpu, ops_histogram_plan, histogram, 2999, "counts", 5);
    show(gpu, ops_head_plan, ops_head_call{16}, 16, "y", 16);
    show(gpu, ops_lanes_plan, ops_lanes_defaults(), 0, "y", 1);
    show(gpu, ops_tile_plan, ops_tile_defaults(), 0, "y", 1);
}
