// A model on the device: its caches, and the program that runs tokens through it.

import type { Checkpoint } from "./checkpoint.js";
import * as attention from "./ops/attention.js";
import * as gatherRows from "./ops/gather_rows.js";
import * as glu from "./ops/glu.js";
import * as kvAppend from "./ops/kv_append.js";
import * as matmul from "./ops/matmul.js";
import * as pagedKvAppend from "./ops/paged_kv_append.js";
import * as sample from "./ops/sample.js";
import { type Buffers, describeDevice, prepare, type Prepared } from "./ops/shadergen-webgpu.js";
import type { Device, Plan, Refusal } from "./ops/shadergen.js";
import { GREEDY, type Sampling, settingsOf, uniformAt } from "./sampling.js";
import { allocate, type Matrix, rowsOf, upload, uploadWeights, type Weights } from "./weights.js";

const BATCH = 128;
const MOST_CONTEXT = 4096;
// `attention` chooses its kernel by the size of the cache that it is given, and needs one dispatch
// less for up to this many keys. So early tokens get a program that sees only that much of it.
const SHORT_CONTEXT = 512;
// Some systems reset a GPU after two seconds of one submission, so a prompt gets one for each layer.
const CALLS_A_SUBMISSION = 6;

type Program = Prepared[];

/** What `matmul` may fuse with a product. `xOffset` counts values. */
interface Fused {
  gamma?: GPUBuffer;
  up?: Matrix;
  residual?: GPUBuffer;
  xOffset?: number;
}

/** A device with WebGPU's default limits, and no feature but subgroups, which the model can do without. */
export async function openDevice(): Promise<GPUDevice> {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("this browser offers no WebGPU device");
  return adapter.requestDevice({ requiredFeatures: adapter.features.has("subgroups") ? ["subgroups"] : [] });
}

export class Model {
  /** The most tokens that it can read. */
  readonly context: number;
  readonly logits: GPUBuffer;
  private readonly limits: Device;
  private readonly ids: GPUBuffer;
  private readonly start: GPUBuffer;
  private readonly places: GPUBuffer;
  private readonly uniform: GPUBuffer;
  private readonly settings: GPUBuffer;
  private readonly cosSin: GPUBuffer;
  private readonly caches: { k_cache: GPUBuffer; v_cache: GPUBuffer }[];
  private readonly activations: Record<string, GPUBuffer> = {};
  /** Each run copies its token to the first of these, while the page may still be reading the other. */
  private readonly readbacks: GPUBuffer[];
  /** The decode step, by how much of the caches it sees. */
  private readonly steps = new Map<number, Program>();

  /** Puts a checkpoint on a device. `onProgress` hears what share of the file has been read. */
  static async load(device: GPUDevice, checkpoint: Checkpoint, onProgress = (_: number) => {}): Promise<Model> {
    const frequencies = await checkpoint.frequencies();
    device.pushErrorScope("out-of-memory");
    const model = new Model(device, checkpoint, await uploadWeights(device, checkpoint, onProgress), frequencies);
    if (await device.popErrorScope()) throw new Error(`${checkpoint.file.name} does not fit in the device's memory`);
    return model;
  }

  private constructor(
    private readonly device: GPUDevice,
    private readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
    frequencies: number[],
  ) {
    const context = (this.context = Math.min(checkpoint.context, MOST_CONTEXT));
    this.limits = describeDevice(device);
    const { width, hidden, heads, kvHeads, headSize } = checkpoint;
    const cache = () => allocate(device, 2 * context * kvHeads * headSize);
    this.caches = weights.layers.map(() => ({ k_cache: cache(), v_cache: cache() }));
    const table = Array.from({ length: context }, (_, position) => {
      const angles = frequencies.map((frequency) => frequency * position);
      return [...angles.map(Math.cos), ...angles.map(Math.sin)];
    });
    this.cosSin = upload(device, new Float32Array(table.flat()).buffer);
    [this.ids, this.start] = [allocate(device, 4 * BATCH), allocate(device, 4)];
    [this.places, this.uniform, this.settings] = [8 * BATCH, 4, 16].map((bytes) => allocate(device, bytes));
    const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
    this.readbacks = [0, 1].map(() => device.createBuffer({ size: 4, usage }));
    this.logits = allocate(device, 4 * rowsOf(weights.output));
    const [q, qkv] = [heads * headSize, (heads + 2 * kvHeads) * headSize];
    const rows = { x: width, residual: width, qkv, q, attended: q, hidden, gate: hidden, up: hidden };
    for (const [name, size] of Object.entries(rows)) this.activations[name] = allocate(device, 4 * BATCH * size);
  }

  /** The tokens after a prompt, one by one, until the context is full. */
  async *generate(prompt: number[], choices: Partial<Sampling> = {}): AsyncGenerator<number> {
    if (prompt.length === 0) throw new Error("the prompt is empty");
    if (prompt.length > this.context) {
      throw new Error(`the prompt has ${prompt.length} tokens, and the context has room for ${this.context}`);
    }
    const sampling = { ...GREEDY, ...choices };
    this.device.queue.writeBuffer(this.settings, 0, settingsOf(sampling));
    for (let position = 0; position < prompt.length; position += BATCH) {
      const ids = new Int32Array(prompt.slice(position, position + BATCH));
      const program = await this.prepare(ids.length, this.reach(position + ids.length));
      this.device.queue.writeBuffer(this.ids, 0, ids);
      this.place(position, ids.length, sampling.seed);
      this.run(program, CALLS_A_SUBMISSION);
      program.forEach((call) => call.destroy());
    }
    for (let position = prompt.length; position < this.context; position++) {
      const reach = this.reach(position + 1);
      if (!this.steps.has(reach)) this.steps.set(reach, await this.prepare(1, reach));
      // A step finds its token on the device, so it can run while the page waits for that token.
      const token = this.picked();
      this.place(position, 1, sampling.seed);
      this.run(this.steps.get(reach)!);
      yield await token;
    }
    yield await this.picked();
  }

  private reach(end: number): number {
    return end <= SHORT_CONTEXT ? Math.min(this.context, SHORT_CONTEXT) : this.context;
  }

  /** Tells the next run where its tokens go, and gives it the number by which to pick the one after them. */
  private place(position: number, count: number, seed: number): void {
    const { queue } = this.device;
    queue.writeBuffer(this.start, 0, new Int32Array([position]));
    queue.writeBuffer(this.uniform, 0, new Float32Array([uniformAt(seed, position + count)]));
    if (!this.checkpoint.design.hasHeadNorms) return;
    // Each token's position, and then its page, which has the same number.
    queue.writeBuffer(this.places, 0, Int32Array.from({ length: 2 * count }, (_, index) => position + (index >> 1)));
  }

  private run(program: Program, callsAtOnce = Infinity): void {
    for (let first = 0; first < program.length; first += callsAtOnce) {
      const commands = this.device.createCommandEncoder();
      const pass = commands.beginComputePass();
      for (const call of program.slice(first, first + callsAtOnce)) call.record(pass);
      pass.end();
      if (first + callsAtOnce >= program.length) {
        const [readback] = this.readbacks.reverse();
        commands.copyBufferToBuffer(this.ids, 0, readback, 0, 4);
      }
      this.device.queue.submit([commands.finish()]);
    }
  }

  /** The token that the last run picks. */
  private async picked(): Promise<number> {
    const [readback] = this.readbacks;
    await readback.mapAsync(GPUMapMode.READ);
    const [token] = new Int32Array(readback.getMappedRange());
    readback.unmap();
    if (token >= 0) return token;
    throw new Error(`${this.checkpoint.file.name} gives logits that are not finite, so a weight is damaged`);
  }

  /** The program that reads T ids, and replaces the first by the next one that it picks. */
  private prepare(T: number, capacity: number): Promise<Program> {
    const { device, limits, weights, ids, start, places, logits, uniform, settings, context: P } = this;
    const { interleaved } = this.checkpoint.design;
    const { width, hidden: hiddenWidth, heads, kvHeads, headSize: D, rotarySize: R, epsilon } = this.checkpoint;
    const { x, residual, qkv, q, attended, hidden, gate, up } = this.activations;
    const calls: Promise<Prepared>[] = [];

    function add(plan: Plan | Refusal, buffers: Record<string, GPUBuffer | undefined>): void {
      if (!plan.ok) throw new Error(plan.reason);
      calls.push(prepare(device, plan, buffers as Buffers));
    }

    /** One `matmul` for each piece of w, which fills its own columns of y. */
    function multiply(M: number, K: number, x: GPUBuffer, w: Matrix, y: GPUBuffer, fused: Fused): void {
      const { gamma, up, residual, xOffset } = fused;
      const form = { hasGamma: !!gamma, hasUp: !!up, hasResidual: !!residual, epsilon, halfPrecision: true };
      w.forEach(({ first, rows: N, format, buffer }, index) => {
        const views = { xOffset, yOffset: first, yStride: rowsOf(w) };
        const residualView = residual && { residualOffset: first, residualStride: rowsOf(w) };
        const plan = matmul.plan({ weights: format, M, N, K, ...form, ...views, ...residualView }, limits);
        add(plan, { x, w: buffer, gamma, w_up: up?.[index].buffer, residual, y });
      });
    }

    for (const { first, rows: V, format, buffer } of weights.embedding) {
      const call = { weights: format, V, H: width, T, first, total: rowsOf(weights.embedding) };
      add(gatherRows.plan(call, limits), { w: buffer, ids, y: x });
    }
    weights.layers.forEach((layer, index) => {
      const [sizes, caches, stride] = [{ T, heads, kvHeads, D, capacity }, this.caches[index], rowsOf(layer.qkv)];
      multiply(T, width, x, layer.qkv, qkv, { gamma: layer.attentionNorm });
      const views = { kOffset: heads * D, vOffset: (heads + kvHeads) * D, kStride: stride, vStride: stride };
      const append = { T, heads, kvHeads, D, P, R, interleaved, ...views };
      const tensors = { q: qkv, k: qkv, v: qkv, cos_sin: this.cosSin, ...caches, y: q };
      if (layer.headNorms) {
        // Only the paged op normalises heads. With pages of one token, its caches are those that `attention` reads.
        const paged = { pages: capacity, pageSize: 1, q: { strides: [stride, D, 1] }, hasNorm: true, epsilon };
        add(pagedKvAppend.plan({ ...append, ...paged }, limits), { ...tensors, ...layer.headNorms, places });
      } else {
        add(kvAppend.plan({ ...append, capacity, qStride: stride }, limits), { ...tensors, start });
      }
      add(attention.plan({ ...sizes, scale: D ** -0.5, halfPrecision: true }, limits), { q, start, ...caches, y: attended });
      multiply(T, heads * D, attended, layer.output, residual, { residual: x });
      const gamma = layer.feedForwardNorm;
      if (layer.gate[0].format === layer.up[0].format) {
        multiply(T, width, residual, layer.gate, hidden, { gamma, up: layer.up });
      } else {
        multiply(T, width, residual, layer.gate, gate, { gamma });
        multiply(T, width, residual, layer.up, up, { gamma });
        add(glu.plan({ n: T * hiddenWidth }, limits), { gate, up, y: hidden });
      }
      multiply(T, hiddenWidth, hidden, layer.down, x, { residual });
    });
    multiply(1, width, x, weights.output, logits, { gamma: weights.outputNorm, xOffset: (T - 1) * width });
    add(sample.plan({ rows: 1, width: rowsOf(weights.output) }, limits), { logits, draws: uniform, settings, ids });
    return Promise.all(calls);
  }
}
