// Runs the ops of tests/export/runnable through the example's gpu.rs, and prints what they give.
mod gpu;
#[path = "ops/shadergen-wgpu.rs"]
mod ops;

use gpu::{Gpu, Result};
use ops::{InlinePlan, head, histogram, lanes};

fn show(gpu: &Gpu, plan: InlinePlan, count: u32, output: &str, shown: usize) -> Result<()> {
    let x: Vec<f32> = (0..count).map(|i| ((i + 2) % 7) as f32).collect();
    // The output starts dirty, so that only `init` can make it right.
    let inputs = [(output, &vec![5.0; shown][..]), ("x", &x)];
    let found = gpu.run(&plan, &inputs[..1 + usize::from(count > 0)], output)?;
    print!("{}", plan.variant.id);
    for value in &found[..shown] {
        match output {
            "counts" => print!(" {}", value.to_bits()),
            _ => print!(" {value}"),
        }
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    let gpu = pollster::block_on(Gpu::new())?;
    let call = histogram::Call { n: 1000, bins: 5, xOffset: 1, xStride: 3 };
    show(&gpu, histogram::plan_inline(&call, &gpu.limits)?, 2999, "counts", 5)?;
    show(&gpu, head::plan_inline(&head::Call { n: 16 }, &gpu.limits)?, 16, "y", 16)?;
    show(&gpu, lanes::plan_inline(&lanes::Call {}, &gpu.limits)?, 0, "y", 1)
}
