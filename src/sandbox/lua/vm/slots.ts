import type { Value } from '../value.ts';
import { lobject } from './fengari.ts';
import { type Slot, TAG } from './internals.ts';
import { Text } from './text.ts';

const { TValue } = lobject;

export function tagOf(value: Value): number {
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
      if (value.type === 'function') return value.body ? TAG.native : TAG.closure;
      return TAG[value.type];
  }
}

export function store(slot: Slot, value: Value): void {
  slot.type = tagOf(value);
  slot.value = typeof value === 'string' ? new Text(value) : (value ?? null);
}

export function box(value: Value): Slot {
  return new TValue(tagOf(value), typeof value === 'string' ? new Text(value) : (value ?? null));
}

export function unbox({ type, value }: Slot): Value {
  return type === TAG.string ? (value as Text).bytes : ((value ?? undefined) as Value);
}

export function copy(to: Slot, from: Slot): void {
  to.type = from.type;
  to.value = from.value;
}
