// A checkpoint's weights on the device.

import type { Checkpoint, Format, Weight } from "./checkpoint.js";

/** Some rows of a matrix, all in one format and few enough for one binding. */
export interface Piece {
  first: number;
  rows: number;
  format: Format;
  buffer: GPUBuffer;
}
export type Matrix = Piece[];
export type Weights = Awaited<ReturnType<typeof uploadWeights>>;

export function rowsOf(matrix: Matrix): number {
  return matrix.reduce((sum, piece) => sum + piece.rows, 0);
}

/** A buffer of zeros. A shader binds whole vectors, so its size is rounded up to one. */
export function allocate(device: GPUDevice, bytes: number, mappedAtCreation = false): GPUBuffer {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return device.createBuffer({ size: Math.ceil(bytes / 16) * 16, usage, mappedAtCreation });
}

export function upload(device: GPUDevice, data: ArrayBuffer): GPUBuffer {
  const buffer = allocate(device, data.byteLength, true);
  new Uint8Array(buffer.getMappedRange()).set(new Uint8Array(data));
  buffer.unmap();
  return buffer;
}

/** Reads the file a piece at a time. `onProgress` hears what share of it is on the device. */
export async function uploadWeights(device: GPUDevice, checkpoint: Checkpoint, onProgress: (share: number) => void) {
  const { weights } = checkpoint;
  let loaded = 0;

  async function read(data: Blob): Promise<GPUBuffer> {
    const buffer = upload(device, await data.arrayBuffer());
    onProgress((loaded += data.size) / checkpoint.file.size);
    return buffer;
  }

  /** Stacks weights into one matrix, cut only where the format changes or a binding is full. */
  async function matrix(...names: string[]): Promise<Matrix> {
    const stacks: Weight[] = [];
    for (const { format, rows, data } of names.map((name) => weights[name])) {
      const last = stacks.at(-1);
      if (last?.format !== format) stacks.push({ format, rows, data });
      else [last.rows, last.data] = [last.rows + rows, new Blob([last.data, data])];
    }
    const pieces: Matrix = [];
    for (const { format, rows, data } of stacks) {
      const rowBytes = data.size / rows;
      const most = Math.floor(device.limits.maxStorageBufferBindingSize / rowBytes);
      for (let row = 0; row < rows; row += most) {
        const buffer = await read(data.slice(row * rowBytes, (row + most) * rowBytes));
        pieces.push({ first: rowsOf(pieces), rows: Math.min(most, rows - row), format, buffer });
      }
    }
    return pieces;
  }

  const layers = [];
  for (let index = 0; index < checkpoint.layers; index++) {
    const prefix = `blk.${index}`;
    layers.push({
      attentionNorm: await read(weights[`${prefix}.attn_norm`].data),
      qkv: await matrix(`${prefix}.attn_q`, `${prefix}.attn_k`, `${prefix}.attn_v`),
      headNorms: checkpoint.design.hasHeadNorms && {
        q_gamma: await read(weights[`${prefix}.attn_q_norm`].data),
        k_gamma: await read(weights[`${prefix}.attn_k_norm`].data),
      },
      output: await matrix(`${prefix}.attn_output`),
      feedForwardNorm: await read(weights[`${prefix}.ffn_norm`].data),
      gate: await matrix(`${prefix}.ffn_gate`),
      up: await matrix(`${prefix}.ffn_up`),
      down: await matrix(`${prefix}.ffn_down`),
    });
  }
  const embedding = await matrix("token_embd");
  const output = weights.output ? await matrix("output") : embedding;
  return { embedding, layers, outputNorm: await read(weights.output_norm.data), output };
}
