// Lua 5.1 gives each function an environment. In fengari that is one of its upvalues, if it uses a global at all.
import type { Closure, Table } from '../value.ts';
import type { LuaClosure } from './internals.ts';
import { ENVIRONMENT } from './parser.ts';
import { box } from './slots.ts';
import { userFrames } from './threads.ts';

const unused = new WeakMap<Closure, Table>();

function environmentIndex({ p }: LuaClosure): number {
  return p.upvalues.findIndex(({ name }) => name.bytes === ENVIRONMENT);
}

/** Level 1 is the running function. The library's own are never among the levels, since every run shares them. */
export function closureAtLevel(level: number): Closure | undefined {
  return userFrames()[level - 1]?.func.value as Closure | undefined;
}

export function environmentOf(closure: Closure): Table | undefined {
  const inside = closure as LuaClosure;
  return (inside.upvals[environmentIndex(inside)]?.value as Table | undefined) ?? unused.get(closure);
}

export function setEnvironment(closure: Closure, environment: Table): void {
  const inside = closure as LuaClosure;
  const at = environmentIndex(inside);
  if (at < 0) unused.set(closure, environment);
  else inside.upvals[at] = box(environment);
}
