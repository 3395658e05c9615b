import { expect, test } from 'vitest';
import { RESULT_FORMATS } from '../../../src/report/formats.ts';
import { narrowToNamespace } from '../../../src/report/namespace.ts';
import type { ReportedResult, ResultView } from '../../../src/report/results.ts';
import { formatAge } from '../../../src/report/text.ts';

const now = new Date('2026-03-02T09:33:16.500Z');
const match = (namespace?: string) => ({ apiVersion: 'v1', kind: 'Pod', namespace, name: 'a' });

const result = (fields: object = {}): ReportedResult => ({
  kind: 'Selection',
  name: 'x',
  cluster: { name: 'prod' },
  hash: 'h',
  status: 'Provisioned',
  matches: [match('shop'), match('bank'), match()],
  counts: { listed: 5, matched: 3, errors: 0 },
  errors: [],
  lastSuccessTime: '2026-03-02T09:30:04.211Z',
  ...fields,
});

const applied = (namespace: string) => ({
  ...match(namespace),
  strategy: 'Apply',
  actuation: 'Succeeded',
  reconcile: 'Succeeded',
});

const print = (results: ReportedResult[], view: ResultView) => RESULT_FORMATS.table.format(results, view, { now });

test.for<[string, object, string]>([
  ['a selection', {}, 'Provisioned (overdue), 3 of 5 matched'],
  ['a failure', { status: 'Failed', reason: 'Forbidden', stale: true }, 'Failed (Forbidden, overdue)'],
  ['an edit', { status: 'Provisioning', stale: true }, 'Provisioning (overdue)'],
  ['a SyncSet', { inventory: [applied('shop')] }, 'Provisioned (overdue), 1 of 1 object'],
])('%s that is overdue says so in both tables, with its age', ([, fields, headline]) => {
  const results = [result({ ...fields, overdue: true })];
  const lastSuccess = '2026-03-02T09:30:04Z (3m12s ago)';
  expect(print(results, 'details')).toContain(`x on prod: ${headline}, last success at ${lastSuccess}\n  OVERDUE`);
  const [, row] = print(results, 'overview').split('\n');
  expect(row).toMatch(/^x +prod +\w+ \(overdue\) .*(3|object) \((stale, )?overdue\)/);
  expect(row).toContain(lastSuccess);
});

test('a large fleet counts an overdue result neither as Provisioned nor among the matches', () => {
  const results = Array.from({ length: 60 }, (_, index) =>
    result({ cluster: { name: `c${index}` }, ...(index >= 10 && { overdue: true }) }),
  );
  const withoutTarget = [{ kind: 'Selection', name: 'y', reason: 'NoTarget' as const, failureMessage: 'why' }];
  const table = RESULT_FORMATS.table.format(results, 'overview', { now, withoutTarget });
  expect(table).toMatch(
    /^NAME +CLUSTERS +PROVISIONED +OVERDUE .*\ny +none +-\nx +60 +10 +50 +0 +0 +30, and unknown on 50 clusters +2026/,
  );
  expect(table).toMatch(/^y has no target: why$/m);
  expect(table).toContain('overdue: 50 results\n  clusters: c10, ');
});

test.for([3, 60])('in an overview of %i results, the rows with a gap come first', (count) => {
  const results = Array.from({ length: count }, (_, index) => result({ name: `p${index}` }));
  results.push(result({ name: 'partial', partial: true }), result({ name: 'failed', status: 'Failed' }));
  expect(print(results, 'overview')).toMatch(/^NAME.*\npartial .*\nfailed .*\np0 /);
});

test('a namespace narrows the objects of every kind, and invents no answer', () => {
  const narrow = (fields: object) => narrowToNamespace(result(fields), 'shop');
  expect(narrow({})).toMatchObject({ matches: [match('shop')], counts: { listed: 5, matched: 1 } });
  const unanswered = narrow({ status: 'Provisioning', matches: undefined, counts: undefined });
  expect(print([unanswered], 'overview')).toMatch(/Provisioning +-/);
  const items = ['shop', 'bank'].map((namespace) => ({ ...match(namespace), outcome: 'Succeeded' }));
  expect(narrow({ result: { items } }).result).toEqual({ items: [items[0]] });
  const set = narrow({ matches: [match('bank')], inventory: [applied('shop'), applied('bank')] });
  expect(print([set], 'details')).toContain('Provisioned, 1 of 1 object in namespace shop');
});

test('an age has its two largest units', () => {
  expect([-5, 46_900, 3_600_000, 187_200_000].map(formatAge)).toEqual(['0s', '46s', '1h0m', '2d4h']);
});
