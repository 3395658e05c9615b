import type { Bytes } from '../bytes.ts';
import { Table, type Value } from '../value.ts';
import { type Body, library } from './arguments.ts';

function lookup(find: (table: Table, key: Bytes) => Value): Body {
  return (args) =>
    args.values.length === 2 ? find(args.table(1), args.string(2)) : [undefined, 'expected 2 arguments (table, key)'];
}

function metadataLookup(section: 'labels' | 'annotations'): Body {
  return lookup((object, key) => {
    const value = ['metadata', section, key].reduce<Value>(
      (outer, step) => (outer instanceof Table ? outer.get(step) : undefined),
      object,
    );
    return typeof value === 'string' ? value : undefined;
  });
}

function nonEmpty(convert: (bytes: Bytes) => Value | Value[]): Body {
  return (args) => (args.string(1) === '' ? [undefined, 'provided string is empty'] : convert(args.string(1)));
}

/** Go skips line breaks and refuses anything else that is not padded standard base64. Buffer would take it. */
function base64Decode(encoded: Bytes): Value | Value[] {
  const bare = encoded.replace(/[\r\n]/g, '');
  const isValid = bare.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(bare);
  return isValid ? Buffer.from(bare, 'base64').toString('latin1') : [undefined, 'decoding failed'];
}

/** The globals that Sveltos adds to every script. */
export const SVELTOS = library({
  base64Decode: nonEmpty(base64Decode),
  base64Encode: nonEmpty((bytes) => Buffer.from(bytes, 'latin1').toString('base64')),
  getAnnotation: metadataLookup('annotations'),
  getLabel: metadataLookup('labels'),
  getResource: lookup((table, key) => table.get(key)),
});
