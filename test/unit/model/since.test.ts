import { expect, test } from 'vitest';
import { splitIntoPages } from '../../../src/model/match-pages.ts';
import { sortByObject } from '../../../src/model/object.ts';
import type { Match, Result } from '../../../src/model/result.ts';
import { dateMatches } from '../../../src/model/since.ts';

const pod = (name: string, fields: object = {}): Match => ({ apiVersion: 'v1', kind: 'Pod', name, ...fields });
const toResult = (matches: Match[], fields: object = {}): Result => ({
  name: 'x',
  kind: 'Selection',
  cluster: { name: 'prod' },
  hash: 'h',
  status: 'Provisioned',
  errors: [],
  matches,
  ...fields,
});
const NOW = '2027-01-01T00:00:00.000Z';

test.each([
  ['is new', toResult([pod('b', { since: 'then' })]), NOW],
  ['matched before', toResult([pod('a', { uid: '1', since: 'then' })]), 'then'],
  ['was excepted', toResult([], { excepted: [pod('a', { uid: '1', since: 'then' })] }), 'then'],
  ['was made anew', toResult([pod('a', { uid: '0', since: 'then' })]), NOW],
  ['was stored without a time', toResult([pod('a', { uid: '1' })], { lastSuccessTime: 'last run' }), 'last run'],
])('the since of an object that %s', (_, previous, since) => {
  expect(dateMatches(toResult([pod('a', { uid: '1' })]), previous, Date.parse(NOW)).matches?.[0]?.since).toBe(since);
});

test('one new match among many leaves nearly all pages the very same, so the store skips them', () => {
  const matches = sortByObject(Array.from({ length: 20_000 }, (_, index) => pod(`pod-${index}`)));
  const before = dateMatches(toResult(matches), undefined, 0);
  const pages = new Set(splitIntoPages(before.matches ?? []));
  const after = dateMatches(toResult(sortByObject([...matches, pod('pod-5x')])), before, Date.parse(NOW));
  expect(after.matches?.filter(({ since }) => since === NOW)).toEqual([pod('pod-5x', { since: NOW })]);
  const rebuilt = splitIntoPages(after.matches ?? []).filter((page) => !pages.has(page));
  expect(rebuilt.length).toBeLessThan(pages.size / 10);
});
