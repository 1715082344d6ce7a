mod gpu;
#[path = "ops/shadergen-wgpu.rs"]
mod ops;

use gpu::{Gpu, Result};
use ops::{InlinePlan, reduce, rms_norm};

fn expect(plan: &InlinePlan, found: &[f32], wanted: &[f32]) -> Result<()> {
    let close = |(i, y): (usize, &f32)| (found[i] - y).abs() <= 1e-4 * y.abs() + 1e-6;
    if !wanted.iter().enumerate().all(close) {
        return Err(format!("{} gave a wrong result", plan.variant.id).into());
    }
    println!(
        "ok: {}, launches: {}",
        plan.variant.id,
        plan.launches().len()
    );
    Ok(())
}

fn normalize(gpu: &Gpu) -> Result<()> {
    let (rows, width) = (5, 300);
    let call = rms_norm::Call {
        hasGamma: true,
        rows,
        width,
        ..Default::default()
    };
    let plan = rms_norm::plan_inline(&call, &gpu.limits)?;

    let x: Vec<f32> = (0..rows * width).map(|i| (i % 17) as f32 - 8.0).collect();
    let gamma: Vec<f32> = (0..width).map(|i| (1 + i % 3) as f32).collect();
    let mut y = Vec::new();
    for row in x.chunks(gamma.len()) {
        let rms = (row.iter().map(|x| x * x).sum::<f32>() / width as f32 + call.epsilon).sqrt();
        y.extend(row.iter().zip(&gamma).map(|(x, gamma)| x / rms * gamma));
    }
    let found = gpu.run(&plan, &[("x", &x), ("gamma", &gamma)], "y")?;
    expect(&plan, &found, &y)
}

/// So few columns cannot fill a device, so the planner cuts each into segments.
fn sum_columns(gpu: &Gpu) -> Result<()> {
    let (size, inner) = (1 << 18, 8);
    let call = reduce::Call {
        op: reduce::Op::Sum,
        outer: 1,
        size,
        inner,
        ..Default::default()
    };
    let plan = reduce::plan_inline(&call, &gpu.limits)?;

    let value = |i| (i % 5 + i % inner) as f32;
    let x: Vec<f32> = (0..size * inner).map(value).collect();
    let sum = |column| (0..size).map(|row| value(row * inner + column)).sum();
    let y: Vec<f32> = (0..inner).map(sum).collect();
    expect(&plan, &gpu.run(&plan, &[("x", &x)], "y")?, &y)
}

fn main() -> Result<()> {
    let gpu = pollster::block_on(Gpu::new())?;
    normalize(&gpu)?;
    sum_columns(&gpu)
}
