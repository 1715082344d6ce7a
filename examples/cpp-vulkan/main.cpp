#include <cmath>
#include <cstdio>

#include "gpu.hpp"
#include "ops_reduce.h"
#include "ops_rms_norm.h"

static void expect(const ops_plan &plan, const Floats &found, const Floats &wanted) {
    for (size_t i = 0; i < wanted.size(); i++) {
        if (!(std::fabs(found[i] - wanted[i]) <= 1e-4f * std::fabs(wanted[i]) + 1e-6f)) {
            throw std::runtime_error(std::string(plan.variant->id) + " gave a wrong result");
        }
    }
    std::printf("ok: %s, launches: %u\n", plan.variant->id, plan.launch_count);
}

static void normalize(Gpu &gpu) {
    ops_rms_norm_call call = ops_rms_norm_defaults();
    call.hasGamma = true;
    call.rows = 5;
    call.width = 300;
    ops_plan plan;
    if (!ops_rms_norm_plan(&call, &gpu.limits, &plan)) throw std::runtime_error(plan.refusal);

    Floats x(call.rows * call.width), gamma(call.width), y(x.size());
    for (size_t i = 0; i < x.size(); i++) x[i] = float(i % 17) - 8;
    for (size_t i = 0; i < gamma.size(); i++) gamma[i] = 1 + float(i % 3);
    for (size_t row = 0; row < x.size(); row += call.width) {
        float squares = 0;
        for (size_t i = 0; i < call.width; i++) squares += x[row + i] * x[row + i];
        const float rms = std::sqrt(squares / float(call.width) + call.epsilon);
        for (size_t i = 0; i < call.width; i++) y[row + i] = x[row + i] / rms * gamma[i];
    }
    expect(plan, gpu.run(plan, {{"x", x}, {"gamma", gamma}}, "y"), y);
}

// So few columns cannot fill a device, so the planner cuts each into segments.
static void sum_columns(Gpu &gpu) {
    ops_reduce_call call = ops_reduce_defaults();
    call.op = OPS_REDUCE_OP_SUM;
    call.outer = 1;
    call.size = 1 << 18;
    call.inner = 8;
    ops_plan plan;
    if (!ops_reduce_plan(&call, &gpu.limits, &plan)) throw std::runtime_error(plan.refusal);

    Floats x(call.size * call.inner), y(call.inner);
    for (size_t i = 0; i < x.size(); i++) {
        x[i] = float(i % 5 + i % call.inner);
        y[i % call.inner] += x[i];
    }
    expect(plan, gpu.run(plan, {{"x", x}}, "y"), y);
}

int main() {
    try {
        Gpu gpu;
        normalize(gpu);
        sum_columns(gpu);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
