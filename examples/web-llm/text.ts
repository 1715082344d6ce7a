// Text to tokens and back, by the vocabulary and the chat template in a GGUF file.

import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import type { Checkpoint } from "./checkpoint.js";

const [CONTROL, USER_DEFINED] = [3, 4];

// A file only names the rule that cuts text into words. These are the rules, as in tokenizer.json.
const BYTES = { type: "ByteLevel", add_prefix_space: false, use_regex: true };
/** Llama 3 and Qwen differ only in how many digits make a word. */
function wordsWithDigits(most: number): object[] {
  const words =
    String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,${most}}` +
    String.raw`| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  return [
    { type: "Split", pattern: { Regex: words }, behavior: "Isolated", invert: false },
    { ...BYTES, use_regex: false },
  ];
}
const PRE_TOKENIZERS: Record<string, object[]> = {
  "gpt-2": [BYTES],
  smollm: [{ type: "Digits", individual_digits: true }, BYTES],
  "llama-bpe": wordsWithDigits(3),
  qwen2: wordsWithDigits(1),
};

export class Vocabulary {
  /** The tokens that end an answer. */
  readonly ends: Set<number>;
  private readonly tokenizer: Tokenizer;
  private readonly tokens: string[];
  private readonly bos: number;
  private readonly eos: number;
  private readonly addsBos: boolean;

  constructor(private readonly checkpoint: Checkpoint) {
    const kind = checkpoint.field<string>("tokenizer.ggml.model");
    const rule = kind === "gpt2" ? checkpoint.field<string>("tokenizer.ggml.pre") : kind;
    const known = ["llama", ...Object.keys(PRE_TOKENIZERS)];
    if (!known.includes(rule)) {
      throw new Error(`${checkpoint.file.name} has the tokenizer \`${rule}\`; there are ${known.join(", ")}`);
    }
    this.tokens = listed(checkpoint, "tokens", "string", 1);
    const { rows } = checkpoint.weights.token_embd;
    if (this.tokens.length !== rows) {
      throw new Error(`${checkpoint.file.name} has ${this.tokens.length} tokens and ${rows} embeddings`);
    }
    const vocab = Object.fromEntries(this.tokens.map((token, id) => [token, id]));
    const types = listed<number>(checkpoint, "token_type", "number", rows).slice(0, rows);
    const whole = [...types.keys()].filter((id) => types[id] === CONTROL || types[id] === USER_DEFINED);
    const added_tokens = whole.map((id) => ({ id, content: this.tokens[id], normalized: false }));
    const parts = kind === "llama" ? sentencePiece(checkpoint, vocab) : bpe(checkpoint, vocab, rule);
    this.tokenizer = new Tokenizer({ added_tokens, post_processor: null, ...parts }, {});
    this.addsBos = checkpoint.field("tokenizer.ggml.add_bos_token", rule === "llama" || rule === "llama-bpe");
    this.eos = this.id("eos");
    // A file that starts its text with no token need not name one.
    this.bos = this.id("bos", this.addsBos ? undefined : this.eos);
    const ends = [this.eos, this.id("eot", this.eos), this.id("eom", this.eos)];
    this.ends = new Set([...ends, ...whole.filter((id) => types[id] === CONTROL)]);
  }

  private id(name: string, fallback?: number): number {
    const key = `tokenizer.ggml.${name}_token_id`;
    const id = Number(this.checkpoint.field(key, fallback));
    if (id in this.tokens) return id;
    throw new Error(`${this.checkpoint.file.name}: \`${key}\` is ${id}, of ${this.tokens.length} tokens`);
  }

  /** A user's message as the model was trained to see it, if the file says how that is. */
  chat(message: string): string {
    const template = this.checkpoint.field<string>("tokenizer.chat_template", "");
    if (!template) return message;
    try {
      return new Template(template).render({
        messages: [{ role: "user", content: message }],
        add_generation_prompt: true,
        bos_token: this.tokens[this.bos],
        eos_token: this.tokens[this.eos],
      });
    } catch (error) {
      throw new Error(`${this.checkpoint.file.name}: its chat template fails (${error}); turn off Chat`);
    }
  }

  encode(text: string): number[] {
    const { ids } = this.tokenizer.encode(text);
    return this.addsBos && ids[0] !== this.bos ? [this.bos, ...ids] : ids;
  }

  decode(tokens: number[]): string {
    return this.tokenizer.decode(tokens, { clean_up_tokenization_spaces: false });
  }
}

/** One of the tokenizer's lists, which must have at least so many values of a type. */
function listed<T>(checkpoint: Checkpoint, name: string, type: string, least: number): T[] {
  const key = `tokenizer.ggml.${name}`;
  const values = checkpoint.field<T[]>(key);
  if (Array.isArray(values) && values.length >= least && values.every((each) => typeof each === type)) return values;
  throw new Error(`${checkpoint.file.name}: \`${key}\` is too short, or of the wrong type`);
}

/** Byte-level BPE, as in Llama 3, Qwen3 and SmolLM2. */
function bpe(checkpoint: Checkpoint, vocab: Record<string, number>, rule: string): object {
  const merges = listed<string>(checkpoint, "merges", "string", 0);
  for (const merge of merges) {
    const pair = merge.split(" ");
    if (pair.length === 2 && [...pair, pair.join("")].every((token) => Object.hasOwn(vocab, token))) continue;
    throw new Error(`${checkpoint.file.name}: the merge \`${merge}\` has an unknown token`);
  }
  return {
    model: { type: "BPE", vocab, merges, ignore_merges: rule === "llama-bpe" },
    normalizer: null,
    pre_tokenizer: { type: "Sequence", pretokenizers: PRE_TOKENIZERS[rule] },
    decoder: BYTES,
  };
}

/** SentencePiece's BPE, as in Llama 2 and Mistral. The best-scoring token merges first. */
function sentencePiece(checkpoint: Checkpoint, vocab: Record<string, number>): object {
  const scores = listed<number>(checkpoint, "scores", "number", checkpoint.weights.token_embd.rows);
  const merges = Object.keys(vocab)
    .sort((a, b) => scores[vocab[b]] - scores[vocab[a]])
    .flatMap((token) => token.split("").map((_, cut) => [token.slice(0, cut), token.slice(cut)]))
    .filter((pair) => pair.every((half) => Object.hasOwn(vocab, half)));
  const normalizers: object[] = [{ type: "Replace", pattern: { String: " " }, content: "▁" }];
  if (checkpoint.field("tokenizer.ggml.add_space_prefix", true)) normalizers.unshift({ type: "Prepend", prepend: "▁" });
  const spaces = { type: "Replace", pattern: { String: "▁" }, content: " " };
  return {
    model: { type: "BPE", vocab, merges, byte_fallback: true },
    normalizer: { type: "Sequence", normalizers },
    pre_tokenizer: null,
    decoder: { type: "Sequence", decoders: [spaces, { type: "ByteFallback" }] },
  };
}
