import { type CelValue, celList, celMap } from '@bufbuild/cel';
import type { Json, JsonObject } from '../../../model/json.ts';

// Converts the JSON of a Kubernetes object into the values that a CEL rule reads.

/** It is called when a rule reads an integer that JSON.parse may have rounded. */
type OnRounded = () => void;

const INT_LIMIT = 2 ** 63;

/** A view of a JSON object that converts each field when it is read, since a rule reads few of them. */
class LazyFieldMap extends Map<string, CelValue> {
  readonly #object: JsonObject;
  readonly #onRounded: OnRounded | undefined;

  constructor(object: JsonObject, onRounded?: OnRounded) {
    super();
    this.#object = object;
    this.#onRounded = onRounded;
  }

  override get size(): number {
    return Object.keys(this.#object).length;
  }

  override keys(): MapIterator<string> {
    return Object.keys(this.#object).values();
  }

  override get(key: unknown): CelValue | undefined {
    if (typeof key !== 'string' || !Object.hasOwn(this.#object, key)) return undefined;
    return toCelValue(this.#object[key] as Json, this.#onRounded);
  }

  override entries(): MapIterator<[string, CelValue]> {
    return Array.from(this.keys(), (key): [string, CelValue] => [key, this.get(key) as CelValue]).values();
  }
}

/** This does not recurse into arrays, since they may lie within one another thousands deep. */
function toCelList(outermost: Json[], onRounded?: OnRounded): CelValue {
  const pending: [Json[], CelValue[]][] = [];
  const createLater = (array: Json[]): CelValue => {
    const items: CelValue[] = [];
    pending.push([array, items]);
    return celList(items);
  };
  const root = createLater(outermost);
  for (const [array, items] of pending) {
    for (const item of array) items.push(Array.isArray(item) ? createLater(item) : toCelValue(item, onRounded));
  }
  return root;
}

/** As in Kubernetes, a whole number that fits in 64 bits is an int, and any other number is a double. */
export function toCelValue(value: Json | bigint, onRounded?: OnRounded): CelValue {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? value : Number(value);
  if (typeof value === 'number') {
    if (!Number.isInteger(value) || Math.abs(value) > INT_LIMIT) return value;
    if (!Number.isSafeInteger(value)) onRounded?.();
    return toCelValue(BigInt(value));
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return toCelList(value, onRounded);
  return celMap(new LazyFieldMap(value, onRounded));
}
