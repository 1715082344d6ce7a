// How the next token is picked. The device does the picking, from numbers that are made here.

/** A `temperature` of 0 picks the likeliest token. The same `seed` gives the same answer again. */
export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  minP: number;
  seed: number;
}

/** Its filters rule nothing out. */
export const GREEDY: Sampling = { temperature: 0, topK: 0, topP: 1, minP: 0, seed: 0 };

/** A row of `sample`'s settings. */
export function settingsOf({ temperature, topK, topP, minP }: Sampling): Float32Array<ArrayBuffer> {
  return new Float32Array([temperature, topK, topP, minP]);
}

/** MurmurHash3's finaliser, in which each bit of a word changes about half of the result's. */
function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}

/** The random number for the token at a position. It has 24 bits, so that f32 cannot round it up to 1. */
export function uniformAt(seed: number, position: number): number {
  return (scramble(scramble(seed) + Math.imul(position, 0x9e3779b9)) >>> 8) / 2 ** 24;
}
