// A seeded source of random choices, so that every machine makes the same workload.

/** This is Marsaglia's xorshift, whose state stays within 32 bits and repeats only after 2^32 - 1 draws. */
let state = 20_260_102;

/** Returns a whole number from 0 up to `limit`, which is left out. */
export function drawBelow(limit) {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return Math.floor(((state >>> 0) / 2 ** 32) * limit);
}

export const happens = (percent) => drawBelow(100) < percent;

export const pick = (choices) => choices[drawBelow(choices.length)];

export const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const drawHex = (length) => repeat(length, () => drawBelow(16).toString(16)).join('');

/** Kubernetes makes the ends of generated names from these characters. */
export const drawSuffix = (length) => repeat(length, () => pick('bcdfghjklmnpqrstvwxz2456789')).join('');

export const drawUid = () => [8, 4, 4, 4, 12].map(drawHex).join('-');
