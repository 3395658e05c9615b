import type { FieldPath, Origin } from '../model/origin.ts';
import type { Input } from './input.ts';
import { placeOfByte, scanValue } from './json-scan.ts';

/** The offsets of a member's key and value. An element of an array has the same for both. */
interface Field {
  keyAt: number;
  valueAt: number;
}

/** Finds fields in JSON that has been checked. It scans no object or array twice, however many fields are asked for. */
export class JsonIndex {
  readonly #input: Input;
  /** The known children of each object and array, by its offset. */
  readonly #children = new Map<number, Map<PropertyKey, Field>>();
  readonly #scanned = new Set<number>();

  constructor(input: Input) {
    this.#input = input;
  }

  /** Notes a child of the value at `parentAt`. A reader that passes it anyway saves a scan by doing so. */
  record(parentAt: number, key: PropertyKey, field: Field): void {
    const children = this.#children.get(parentAt) ?? new Map<PropertyKey, Field>();
    this.#children.set(parentAt, children.set(key, field));
  }

  /** The origin of the document that starts at `start`. */
  createOrigin(start: number): Origin {
    return {
      field: (path) => placeOfByte(this.#input, this.#findField(start, path).keyAt),
      script: (path) => ({ ...placeOfByte(this.#input, this.#findField(start, path).valueAt), inline: true }),
    };
  }

  /** The field at the path, or its nearest ancestor that exists. */
  #findField(start: number, path: FieldPath): Field {
    let field = { keyAt: start, valueAt: start };
    for (const step of path) {
      const child = this.#findChild(field.valueAt, step);
      if (!child) break;
      field = child;
    }
    return field;
  }

  #findChild(parentAt: number, step: PropertyKey): Field | undefined {
    if (!this.#children.get(parentAt)?.has(step) && !this.#scanned.has(parentAt)) {
      this.#scanned.add(parentAt);
      scanValue(this.#input, parentAt, 0, (key, keyAt, valueAt) => {
        this.record(parentAt, key, { keyAt, valueAt });
        return scanValue(this.#input, valueAt, 0);
      });
    }
    return this.#children.get(parentAt)?.get(step);
  }
}
