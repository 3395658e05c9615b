import type { LuaValue } from '../value.ts';
import { lobject, type Slot, TAG } from './fengari.ts';
import { VmString } from './text.ts';

// Converts between the Lua values of value.ts and slots, the tagged cells in which fengari, the Lua VM, keeps its
// values.

const { TValue } = lobject;

export function getTag(value: LuaValue): number {
  switch (typeof value) {
    case 'string':
      return TAG.string;
    case 'number':
      return TAG.number;
    case 'boolean':
      return TAG.boolean;
    case 'undefined':
      return TAG.nil;
    default:
      if (value.type === 'table') return TAG.table;
      // Only a function that is written in TypeScript has a `body`.
      if (value.type === 'function') return value.body ? TAG.native : TAG.closure;
      return TAG[value.type];
  }
}

export function store(slot: Slot, value: LuaValue): void {
  slot.type = getTag(value);
  slot.value = typeof value === 'string' ? new VmString(value) : (value ?? null);
}

export function box(value: LuaValue): Slot {
  return new TValue(getTag(value), typeof value === 'string' ? new VmString(value) : (value ?? null));
}

export function unbox({ type, value }: Slot): LuaValue {
  return type === TAG.string ? (value as VmString).bytes : ((value ?? undefined) as LuaValue);
}

export function copy(to: Slot, from: Slot): void {
  to.type = from.type;
  to.value = from.value;
}
