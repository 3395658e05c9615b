import { computeModulo, computePower } from '../number.ts';
import { type Arguments, defineLibrary, type LibraryFunction } from './arguments.ts';
import { getRunState } from './run-state.ts';

// Implements Lua's `math` table for policy scripts, as in gopher-lua, except that `math.random` gives the same numbers
// in every run.

const SAME_AS_JAVASCRIPT = 'abs acos asin atan ceil cos cosh exp floor log log10 sin sinh sqrt tan tanh'.split(' ');

/** Multiplies in two steps, since 2^exponent alone can be out of range when the product is not. */
function ldexp(fraction: number, exponent: number): number {
  const half = Math.trunc(exponent / 2);
  return fraction === 0 ? fraction : fraction * 2 ** half * 2 ** (exponent - half);
}

function frexp(n: number): number[] {
  if (n === 0 || !Number.isFinite(n)) return [n, 0];
  const estimate = Math.floor(Math.log2(Math.abs(n)));
  const exponent = Math.abs(ldexp(n, -estimate)) < 1 ? estimate : estimate + 1;
  return [ldexp(n, -exponent), exponent];
}

function defineMinOrMax(beats: (a: number, b: number) => boolean): LibraryFunction {
  return (args) => {
    let best = args.number(1);
    for (let at = 2; at <= args.values.length; at++) if (beats(args.number(at), best)) best = args.number(at);
    return best;
  };
}

/**
 * This is the Mulberry32 generator. Math.random cannot be seeded, and a policy has to give the same answer each time.
 */
function generateRandom(): number {
  const state = (getRunState().randomState = (getRunState().randomState + 0x6d2b79f5) | 0);
  const mixed = Math.imul(state ^ (state >>> 15), state | 1);
  const remixed = mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61));
  return ((remixed ^ (remixed >>> 14)) >>> 0) / 2 ** 32;
}

function random(args: Arguments): number {
  const count = Math.min(args.values.length, 2);
  if (count === 0) return generateRandom();
  const least = count === 1 ? 1 : args.integer(1);
  const most = args.integer(count);
  if (least > most) args.reject(count, 'interval is empty');
  return least + Math.floor(generateRandom() * (most - least + 1));
}

export const MATH = defineLibrary({
  ...Object.fromEntries(
    SAME_AS_JAVASCRIPT.map((name): [string, LibraryFunction] => [name, (args) => Math[name as 'abs'](args.number(1))]),
  ),
  atan2: (args) => Math.atan2(args.number(1), args.number(2)),
  deg: (args) => (args.number(1) * 180) / Math.PI,
  fmod: (args) => args.number(1) % args.number(2),
  frexp: (args) => frexp(args.number(1)),
  huge: Number.MAX_VALUE,
  ldexp: (args) => ldexp(args.number(1), args.integer(2)),
  max: defineMinOrMax((a, b) => a > b),
  min: defineMinOrMax((a, b) => a < b),
  mod: (args) => computeModulo(args.number(1), args.number(2)),
  modf: (args) => [Math.trunc(args.number(1)), args.number(1) % 1],
  pi: Math.PI,
  pow: (args) => computePower(args.number(1), args.number(2)),
  rad: (args) => (args.number(1) * Math.PI) / 180,
  random,
  randomseed: (args) => {
    getRunState().randomState = args.integer(1) | 0;
    return [];
  },
});
