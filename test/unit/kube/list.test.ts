import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readListMetadata } from '../../../src/kube/list.ts';

const metadata = { resourceVersion: '7', continue: 'eyJ2IjoifQ' };
const item = fc.record({ metadata: fc.constant({ continue: 'no' }), items: fc.jsonValue({ maxDepth: 3 }) });

const page = fc
  .tuple(fc.option(fc.array(item, { maxLength: 4 })), fc.boolean())
  .map(([items, first]) => JSON.stringify(first ? { metadata, items } : { items, kind: 'List', metadata }));

test("a page's own metadata is found before or after any items", () => {
  const property = fc.property(page, fc.constantFrom('', '\n'), (text, end) => {
    expect(readListMetadata(Buffer.from(text + end), 'list')).toEqual(metadata);
  });
  fc.assert(property, { seed: 1 });
});

test('a page that is cut at any byte is a failure', () => {
  const property = fc.property(page, (text) => {
    const whole = Buffer.from(text);
    for (let length = 0; length < whole.length; length++) {
      expect(() => readListMetadata(whole.subarray(0, length), 'list')).toThrow('cut short');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 8 });
});

test('the items of a whole page are not parsed', () => {
  expect(readListMetadata(Buffer.from('{"items":[not JSON],"metadata":{"continue":"a"}}\n'), 'list')).toEqual({
    continue: 'a',
  });
});
