import type { Bytes, LuaValue } from '../value.ts';
import { lobject, type Slot, TAG } from './fengari.ts';
import { toByteArray } from './text.ts';

// Converts between the Lua values of value.ts and slots, the tagged cells in which fengari, the Lua VM, keeps its
// values.

const { TValue } = lobject;

// These are the two ways in which fengari looks into a string.
Object.assign(TValue.prototype, {
  svalue(this: Slot): Uint8Array {
    return toByteArray(this.value as Bytes);
  },
  vslen(this: Slot): number {
    return (this.value as Bytes).length;
  },
});

export function getTag(value: LuaValue): number {
  if (typeof value === 'string') return TAG.string;
  if (typeof value === 'number') return TAG.number;
  if (typeof value === 'boolean') return TAG.boolean;
  if (value === undefined) return TAG.nil;
  if (value.type === 'table') return TAG.table;
  // Only a function that is written in TypeScript has a `body`.
  if (value.type === 'function') return value.body ? TAG.native : TAG.closure;
  return TAG[value.type];
}

export function store(slot: Slot, value: LuaValue): void {
  slot.type = getTag(value);
  slot.value = value ?? null;
}

export function box(value: LuaValue): Slot {
  return new TValue(getTag(value), value ?? null);
}

export function unbox({ value }: Slot): LuaValue {
  return (value ?? undefined) as LuaValue;
}

export function copy(to: Slot, from: Slot): void {
  to.type = from.type;
  to.value = from.value;
}
