import { MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';

// An API server accepts a custom resource that is nested 10,000 levels deep, which overflows the stack of any code that
// recurses, JSON.stringify included. Nothing in this file recurses, and no such object gets past it into a result.

/** Hashing, masking, storing and printing an object all recurse, and have room for this many levels. */
const MAX_OBJECT_DEPTH = 1000;

/** Returns how many arrays and mappings lie within one another at the deepest place of a value. */
export function measureDepth(value: Json): number {
  let depth = 0;
  for (let level = typeof value === 'object' && value !== null ? [value] : []; level.length > 0; depth++) {
    const next: typeof level = [];
    for (const parent of level) {
      for (const child of Object.values(parent)) if (typeof child === 'object' && child !== null) next.push(child);
    }
    level = next;
  }
  return depth;
}

/** Returns the error for an object that is too deep to be handled whole. `user` says what needs all of it. */
export function checkDepth(object: Json, user: 'collectResources' | 'a transform'): MoonsieveError | undefined {
  const depth = measureDepth(object);
  if (depth <= MAX_OBJECT_DEPTH) return undefined;
  const message = `the object is nested ${depth} levels deep, and ${user} takes at most ${MAX_OBJECT_DEPTH}: leave it out of the selection`;
  return new MoonsieveError('LimitExceeded', message);
}

function stringifyWithoutRecursion(root: Json): string {
  const parts: string[] = [];
  const pending: (string | { value: Json })[] = [{ value: root }];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (typeof next === 'string') {
      parts.push(next);
    } else if (typeof next.value !== 'object' || next.value === null) {
      parts.push(JSON.stringify(next.value));
    } else {
      const isArray = Array.isArray(next.value);
      parts.push(isArray ? '[' : '{');
      pending.push(isArray ? ']' : '}');
      for (const [index, [key, value]] of [...Object.entries(next.value).entries()].reverse()) {
        pending.push({ value }, `${index > 0 ? ',' : ''}${isArray ? '' : `${JSON.stringify(key)}:`}`);
      }
    }
  }
  return parts.join('');
}

/** Returns what JSON.stringify does, for a value of any depth. */
export function stringifyAnyDepth(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return stringifyWithoutRecursion(value);
  }
}
