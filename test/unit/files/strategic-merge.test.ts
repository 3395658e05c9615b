import { expect, test } from 'vitest';
import { applyStrategicMerge } from '../../../src/files/kustomize.ts';

const BASE = { a: { b: 1, c: 2 }, args: ['x'], containers: [{ name: 'one', image: 'i' }, { name: 'two' }] };

test.each([
  ['a mapping is merged, and null removes a key', { a: { b: null, d: 3 } }, { a: { c: 2, d: 3 } }],
  ['a mapping is replaced on request', { a: { $patch: 'replace', d: 3 } }, { a: { d: 3 } }],
  ['a mapping is deleted on request', { a: { $patch: 'delete' } }, { a: undefined }],
  ['a list of scalars is replaced', { args: ['y'] }, { args: ['y'] }],
  [
    'a list is merged by name',
    { containers: [{ name: 'one', tty: true }, { name: 'two', $patch: 'delete' }, { name: 'new' }] },
    { containers: [{ name: 'one', image: 'i', tty: true }, { name: 'new' }] },
  ],
  [
    'a list is replaced on request',
    { containers: [{ $patch: 'replace' }, { name: 'new' }] },
    { containers: [{ name: 'new' }] },
  ],
])('%s', (_title, patch, changed) => {
  expect(applyStrategicMerge(BASE, patch)).toEqual({ ...BASE, ...changed });
});
