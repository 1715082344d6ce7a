import * as reduce from "./ops/reduce.js";
import * as rmsNorm from "./ops/rms_norm.js";
import { bufferUsage, describeDevice, deviceDescriptor, prepare } from "./ops/shadergen-webgpu.js";
import type { Plan, Refusal } from "./ops/shadergen.js";

function log(line: string): void {
  console.log(line);
  document.getElementById("log")!.append(`${line}\n`);
}

/** Runs a plan on `inputs`, and compares its output `y` with `wanted`. */
async function check(
  device: GPUDevice,
  plan: Plan | Refusal,
  inputs: Record<string, number[]>,
  wanted: number[],
): Promise<void> {
  if (!plan.ok) throw new Error(plan.reason);
  const { COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const half = plan.buffers.y.dtype === "f16";
  const view = (bytes: ArrayBuffer) => (half ? new Float16Array(bytes) : new Float32Array(bytes));
  const buffers: Record<string, GPUBuffer> = {};
  for (const { name, role, size } of Object.values(plan.buffers)) {
    if (role === "scratch") continue;
    const usage = bufferUsage(plan, name) | COPY_SRC;
    const buffer = device.createBuffer({ size, usage, mappedAtCreation: true });
    view(buffer.getMappedRange()).set(inputs[name] ?? []);
    buffer.unmap();
    buffers[name] = buffer;
  }
  const result = device.createBuffer({ size: buffers.y.size, usage: COPY_DST | MAP_READ });

  // A loop would prepare once, and repeat only the recording.
  const prepared = await prepare(device, plan, buffers);
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  prepared.record(pass);
  pass.end();
  commands.copyBufferToBuffer(buffers.y, 0, result, 0, result.size);
  device.queue.submit([commands.finish()]);
  prepared.destroy();

  await result.mapAsync(GPUMapMode.READ);
  const found = view(result.getMappedRange());
  const tolerance = half ? 2e-3 : 1e-4;
  if (!wanted.every((y, i) => Math.abs(found[i] - y) <= tolerance * Math.abs(y) + 1e-6)) {
    throw new Error(`${plan.variant.id} gave a wrong result`);
  }
  log(`ok: ${plan.variant.id}, launches: ${plan.launches.length}`);
}

async function main(): Promise<void> {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("this browser offers no WebGPU device");
  const device = await adapter.requestDevice(deviceDescriptor(adapter));
  device.onuncapturederror = (event) => log(`failed: ${event.error.message}`);
  const limits = describeDevice(device);
  const dtype = limits.features.includes("f16") ? "f16" : "f32";
  log(`using ${dtype}`);

  const [rows, width] = [5, 300];
  const x = Array.from({ length: rows * width }, (_, i) => (i % 17) - 8);
  const gamma = Array.from({ length: width }, (_, i) => 1 + (i % 3));
  const normalized = Array.from({ length: rows }, (_, row) => {
    const values = x.slice(row * width, (row + 1) * width);
    const rms = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / width + 1e-5);
    return values.map((value, i) => (value / rms) * gamma[i]);
  });
  const normalize = rmsNorm.plan({ dtype, hasGamma: true, rows, width }, limits);
  await check(device, normalize, { x, gamma }, normalized.flat());

  // So few columns cannot fill a device, so the planner cuts each into segments.
  const [size, inner] = [1 << 18, 8];
  const columns = Array.from({ length: size * inner }, (_, i) => ((i % 5) + (i % inner)) / 64);
  const sums = new Array<number>(inner).fill(0);
  columns.forEach((value, i) => (sums[i % inner] += value));
  const sum = reduce.plan({ dtype, op: "sum", outer: 1, size, inner }, limits);
  await check(device, sum, { x: columns }, sums);
}

main().then(
  () => log("done"),
  (error) => log(`failed: ${error}`),
);
