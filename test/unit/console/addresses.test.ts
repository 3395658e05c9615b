import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changeAddress, formatPath, parsePath, pickParameters, toExactName } from '../../../src/console/addresses.ts';
import { matchesDefinitionName } from '../../../src/model/definition.ts';

const visit = (address: string) => new URL(address, 'http://localhost');

test("a cluster's name comes back from the address that a browser makes of it", () => {
  const names = fc.oneof(
    fc.string({ unit: 'grapheme', minLength: 1 }),
    fc.string({
      unit: fc.constantFrom('.', '/', '%', '2e', '2F', '#', '?', ' ', '+', '\\'),
      minLength: 1,
      maxLength: 6,
    }),
  );
  fc.assert(
    fc.property(names, (name) => {
      expect(parsePath(visit(formatPath('clusters', name)).pathname)).toEqual({ section: 'clusters', name });
      const { search } = visit(changeAddress({ pathname: '/', search: '' }, { cluster: name }));
      expect(pickParameters(search, ['cluster'])).toEqual({ cluster: name });
    }),
    { examples: [['.'], ['..'], ['...'], ['/'], ['a/..'], ['%2F']] },
  );
});

test('a path with a broken escape leads nowhere', () => {
  expect(parsePath('/clusters/100%')).toBeUndefined();
});

test('only the parameters that a page knows, and that have a value, are passed on', () => {
  expect(pickParameters('?cluster=&severity=high&utm_source=mail', ['cluster', 'severity'])).toEqual({
    severity: 'high',
  });
  const address = { pathname: '/', search: '?cluster=a&cursor=x&severity=low' };
  expect(changeAddress(address, { cluster: '', cursor: undefined })).toBe('/?severity=low');
});

test("a policy's page does not select its namesakes in namespaces", () => {
  const namesakes = [undefined, 'shop'].map((namespace) => ({ kind: 'Selection', namespace, name: 'x' }));
  const select = (id: string) => namesakes.map((it) => matchesDefinitionName(toExactName(id), it));
  expect([select('Selection/x'), select('Selection/shop/x')]).toEqual([
    [true, false],
    [false, true],
  ]);
});
