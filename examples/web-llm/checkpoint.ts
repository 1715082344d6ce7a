// A model as a GGUF file holds it, checked against what the model can run.

import { GGMLQuantizationType, gguf, type GGUFParseOutput } from "@huggingface/gguf";

/** The values and the bytes of one block of each format. */
const BLOCKS = {
  f32: [1, 4], f16: [1, 2], bf16: [1, 2],
  q4_0: [32, 18], q5_0: [32, 22], q8_0: [32, 34],
  q4_k: [256, 144], q5_k: [256, 176], q6_k: [256, 210],
};
export type Format = keyof typeof BLOCKS;

/** How each architecture treats a head of q or k: whether it is normalised, and whether neighbours turn together. */
const ARCHITECTURES = {
  llama: { hasHeadNorms: false, interleaved: true },
  qwen3: { hasHeadNorms: true, interleaved: false },
};
type Architecture = keyof typeof ARCHITECTURES;

/** A tensor of the file. Its bytes stay on the disk until they are uploaded. */
export interface Weight {
  format: Format;
  rows: number;
  data: Blob;
}

/** A file's sizes, and its `weights` by their names in the file, less `.weight`. */
export class Checkpoint {
  readonly architecture: Architecture;
  readonly design: (typeof ARCHITECTURES)[Architecture];
  readonly width: number;
  readonly hidden: number;
  readonly layers: number;
  readonly context: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly headSize: number;
  readonly rotarySize: number;
  readonly epsilon: number;
  readonly weights: Record<string, Weight> = {};

  static async open(file: File): Promise<Checkpoint> {
    if ((await file.slice(0, 4).text()) !== "GGUF") throw new Error(`${file.name} is not a GGUF file`);
    // The parser fetches ranges of an address. These come from the file, and nothing is sent.
    const fetch = async (_: unknown, request?: RequestInit) => {
      const [first, last] = new Headers(request?.headers).get("Range")!.match(/\d+/g)!.map(Number);
      if (first >= file.size) throw new Error("it ends in its header");
      return new Response(file.slice(first, last + 1));
    };
    const header = await gguf("https://file.invalid", { fetch }).catch((error) => {
      throw new Error(`${file.name} is truncated or damaged (${error.message})`);
    });
    if (header.tensorDataOffset > file.size) throw new Error(`${file.name} is truncated in its header`);
    if (!header.littleEndian) throw new Error(`${file.name} is big-endian, and the kernels read little-endian blocks`);
    return new Checkpoint(file, header);
  }

  private constructor(readonly file: File, private readonly header: GGUFParseOutput) {
    const architecture = (this.architecture = this.field<Architecture>("general.architecture"));
    if (!Object.hasOwn(ARCHITECTURES, architecture)) {
      const known = Object.keys(ARCHITECTURES).join(", ");
      throw new Error(`${file.name} has the architecture \`${architecture}\`; there are ${known}`);
    }
    this.design = ARCHITECTURES[architecture];
    this.width = this.size(`${architecture}.embedding_length`);
    this.hidden = this.size(`${architecture}.feed_forward_length`);
    this.layers = this.size(`${architecture}.block_count`);
    if (this.layers > header.tensorInfos.length) {
      throw new Error(`${file.name} has ${header.tensorInfos.length} tensors, too few for ${this.layers} layers`);
    }
    this.context = this.size(`${architecture}.context_length`);
    this.heads = this.size(`${architecture}.attention.head_count`);
    this.kvHeads = this.size(`${architecture}.attention.head_count_kv`, this.heads);
    this.headSize = this.size(`${architecture}.attention.key_length`, this.width / this.heads);
    this.rotarySize = this.size(`${architecture}.rope.dimension_count`, this.headSize);
    this.epsilon = this.number(`${architecture}.attention.layer_norm_rms_epsilon`);
    this.findWeights();
  }

  /** A value of the file's metadata. Without a fallback, it must be there. */
  field<T>(key: string, fallback?: T): T {
    const value = (this.header.metadata as Record<string, unknown>)[key] ?? fallback;
    if (value === undefined) throw new Error(`${this.file.name} has no \`${key}\``);
    return value as T;
  }

  /** The angle by which each pair of a head's values turns from one position to the next. */
  async frequencies(): Promise<number[]> {
    const { architecture } = this;
    const scaling = this.field<string>(`${architecture}.rope.scaling.type`, "linear");
    if (scaling !== "none" && scaling !== "linear") {
      throw new Error(`${this.file.name} scales positions by \`${scaling}\`; only \`linear\` is run`);
    }
    // The factor has an older name, and 0 stands for none.
    const factor = this.number(`${architecture}.rope.scaling.factor`, this.number(`${architecture}.rope.scale_linear`, 0));
    const stretch = (scaling === "linear" && factor) || 1;
    const base = this.number(`${architecture}.rope.freq_base`, 10000);
    if (!base) throw new Error(`${this.file.name}: \`${architecture}.rope.freq_base\` is 0`);
    // Llama 3.1 and later stretch each pair by its own factor.
    const factors = new Float32Array((await this.weights.rope_freqs?.data.arrayBuffer()) ?? []);
    if (!factors.every((each) => each > 0)) {
      throw new Error(`${this.file.name}: \`rope_freqs.weight\` has a factor that is not positive`);
    }
    const frequency = (pair: number) => base ** ((-2 * pair) / this.rotarySize) / stretch / (factors[pair] ?? 1);
    return Array.from({ length: this.rotarySize / 2 }, (_, pair) => frequency(pair));
  }

  private size(key: string, fallback?: number): number {
    const size = Number(this.field(key, fallback));
    if (Number.isInteger(size) && size > 0) return size;
    throw new Error(`${this.file.name}: \`${key}\` is ${size}, not a positive integer`);
  }

  private number(key: string, fallback?: number): number {
    const number = Number(this.field(key, fallback));
    if (number >= 0 && number < Infinity) return number;
    throw new Error(`${this.file.name}: \`${key}\` is ${number}, not a number from 0 up`);
  }

  /** Every tensor that the architecture has. */
  private shapes(vocabulary: number): Map<string, number[]> {
    const { width, hidden } = this;
    const [queries, keys] = [this.heads * this.headSize, this.kvHeads * this.headSize];
    const layer = {
      attn_norm: [width], attn_q: [queries, width], attn_k: [keys, width], attn_v: [keys, width],
      attn_output: [width, queries],
      ffn_norm: [width], ffn_gate: [hidden, width], ffn_up: [hidden, width], ffn_down: [width, hidden],
      ...(this.design.hasHeadNorms && { attn_q_norm: [this.headSize], attn_k_norm: [this.headSize] }),
    };
    const shapes = new Map([["token_embd", [vocabulary, width]], ["rope_freqs", [this.rotarySize / 2]]]);
    for (let index = 0; index < this.layers; index++) {
      for (const [name, shape] of Object.entries(layer)) shapes.set(`blk.${index}.${name}`, shape);
    }
    return shapes.set("output_norm", [width]).set("output", [vocabulary, width]);
  }

  private findWeights(): void {
    const { file, header: { tensorInfos, tensorDataOffset } } = this;
    const shapes = this.shapes(Number(tensorInfos.find(({ name }) => name === "token_embd.weight")?.shape[1]));
    for (const tensor of tensorInfos) {
      const [name, subject] = [tensor.name.replace(/\.weight$/, ""), `${file.name}: \`${tensor.name}\``];
      const format = (GGMLQuantizationType[tensor.dtype]?.toLowerCase() ?? `type ${tensor.dtype}`) as Format;
      const [shape, wanted] = [tensor.shape.map(Number).reverse(), shapes.get(name)];
      if (!wanted) throw new Error(`${subject} is no part of a plain \`${this.architecture}\`, and would be ignored`);
      const formats = wanted.length === 1 ? ["f32"] : Object.keys(BLOCKS);
      if (!formats.includes(format)) throw new Error(`${subject} is in ${format}; the formats are ${formats.join(", ")}`);
      if (`${shape}` !== `${wanted}`) {
        throw new Error(`${subject} has the shape [${shape.join(", ")}], and must have [${wanted.join(", ")}]`);
      }
      const [values, bytes] = BLOCKS[format];
      const start = Number(tensorDataOffset + tensor.offset);
      const end = start + (shape.reduce((a, b) => a * b) / values) * bytes;
      if (end > file.size) throw new Error(`${file.name} is truncated in \`${tensor.name}\``);
      this.weights[name] = { format, rows: shape[0], data: file.slice(start, end) };
    }
    for (const name of shapes.keys()) {
      if (name in this.weights || name === "output" || name === "rope_freqs") continue;
      throw new Error(`${file.name} has no tensor \`${name}.weight\``);
    }
  }
}
