import { expect, test } from 'vitest';
import type { Match, Result } from '../../../src/model/result.ts';
import { compareWithBaseline } from '../../../src/report/baseline.ts';
import { formatVerdict, listNewMatches } from '../../../src/report/gate.ts';
import { formatResultDetails } from '../../../src/report/result-details.ts';

const web = (file: string, line = 1, more: Partial<Match> = {}): Match => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  namespace: 'shop',
  name: 'web',
  source: { file, line },
  ...more,
});
const pod = (name: string, owner = 'web'): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'shop',
  name,
  owner: { kind: 'Deployment', name: owner },
});
const result = (matches: Match[] | undefined, more: Partial<Result> = {}): Result => ({
  kind: 'Selection',
  name: 'tags',
  cluster: { name: 'prod' },
  hash: '',
  status: 'Provisioned',
  errors: [],
  counts: { listed: 9, matched: matches?.length ?? 0, errors: 0 },
  matches,
  ...more,
});

/** `clean` are manifests that are in the files and do not match. */
function compare(before: Result, now: Result, clean: Match[] = []) {
  const manifests = [...(now.matches ?? []), ...clean];
  const locate = ({ name }: { name: string }) => manifests.flatMap((it) => (it.name === name && it.source) || []);
  return compareWithBaseline([now], [before], locate);
}

interface Case {
  before: Match[];
  /** Today's matches are these two lists. */
  excused?: Match[];
  added?: Match[];
  clean?: Match[];
  fixed?: number;
}

test.each<[string, Case]>([
  ['a match may move to another line and file', { before: [web('a.yaml')], excused: [web('b/c.yaml', 9)] }],
  [
    'its version, uid and message may change',
    {
      before: [web('a.yaml', 1, { apiVersion: 'apps/v1beta2', uid: '1' })],
      excused: [web('a.yaml', 1, { uid: '2', message: 'other' })],
    },
  ],
  [
    'another object in its place is new',
    {
      before: [web('a.yaml')],
      added: [web('a.yaml', 1, { name: 'api' }), web('a.yaml', 1, { namespace: 'lab' })],
      fixed: 1,
    },
  ],
  [
    'of two namesakes, the one in the unknown file is new, wherever the checkout is',
    {
      before: [web('C:\\old\\prod\\web.yaml')],
      added: [web('/ci/dev/web.yaml')],
      excused: [web('/ci/prod/web.yaml', 4)],
    },
  ],
  [
    'in one file, the message tells namesakes apart',
    {
      before: [web('a.yaml', 1, { message: 'old' })],
      added: [web('a.yaml', 1, { message: 'new' })],
      excused: [web('a.yaml', 9, { message: 'old' })],
    },
  ],
  [
    'a mended manifest does not excuse its namesake',
    { before: [web('/old/dev/web.yaml')], clean: [web('dev/web.yaml')], added: [web('prod/web.yaml')], fixed: 1 },
  ],
  [
    'a file may be renamed beside a namesake that never matched',
    { before: [web('dev/web.yaml')], clean: [web('prod/web.yaml')], excused: [web('dev/app.yaml')] },
  ],
  [
    'an object without a name is known by its file',
    {
      before: [web('a.yaml', 1, { name: '' }), web('b.yaml', 1, { name: '' })],
      excused: [web('jobs/a.yaml', 5, { name: '' })],
      added: [web('c.yaml', 1, { name: '' })],
      fixed: 1,
    },
  ],
  [
    "a rollout's Pods are the old finding, and another workload's are not",
    { before: [pod('web-1')], excused: [pod('web-2'), pod('web-3')], added: [pod('api-1', 'api')] },
  ],
  ['a workload covers the Pods that it starts', { before: [web('a.yaml')], excused: [web('a.yaml'), pod('web-1')] }],
  ['old Pods do not cover a workload that did not match', { before: [pod('web-1')], added: [web('a.yaml')] }],
  [
    'an object that was Healthy is new when it degrades',
    { before: [web('a.yaml', 1, { health: 'Healthy' })], added: [web('a.yaml', 1, { health: 'Degraded' })] },
  ],
])('%s', (_title, { before, excused = [], added = [], clean, fixed = 0 }) => {
  const comparison = compare(result(before), result([...added, ...excused]), clean);
  expect(comparison).toMatchObject({ fixed, notRun: 0 });
  expect(comparison.results[0]?.matches).toEqual([...added, ...excused.map((it) => ({ ...it, baselined: true }))]);
});

test.each<[string, Partial<Result>, number]>([
  ['another policy', { name: 'other' }, 1],
  ['another cluster', { cluster: { name: 'lab' } }, 1],
  ['a failed run', { status: 'Failed', stale: true }, 0],
  ['an Exception', { matches: [], excepted: [pod('a')] }, 0],
])('what the baseline has from %s excuses nothing', (_title, more, notRun) => {
  const comparison = compare(result([pod('a')], more), result([pod('a')]));
  expect([comparison.results.flatMap(listNewMatches), comparison.notRun]).toEqual([[pod('a')], notRun]);
});

test.each([
  ['failed', result(undefined, { status: 'Failed' })],
  ['is partial', result([], { partial: true })],
  ['excepts it', result([], { excepted: [web('a.yaml')] })],
])('an entry is not called fixed if the run %s', (_title, now) => {
  expect(compare(result([web('a.yaml')]), now).fixed).toBe(0);
});

test('the verdict names a workload once for all its Pods, the most severe first, and counts what it does not name', () => {
  const many = Array.from({ length: 21 }, (_, index) => pod(`p${index}`, `w${index}`));
  const results = [
    result([pod('a')], { severity: 'low' }),
    result(many),
    result([pod('web-1'), pod('web-2')], { name: 'root', severity: 'high' }),
  ];
  const lines = formatVerdict(results, { failOn: 'medium' });
  expect([...lines.slice(0, 3), ...lines.slice(21)]).toEqual([
    'Gate failed: 23 matches at or above medium.',
    '  root on prod (high): Deployment shop/web',
    '  tags on prod (medium): Deployment shop/w0',
    '  and 2 more',
    'Below medium, and not counted: 1 match.',
  ]);
});

const listHeadlines = (results: Result[]) =>
  formatResultDetails(results, { showTotals: true }).flatMap((line) => /^\w+(?= on )|^Total.*/.exec(line) ?? []);

test("the table has gaps first, then new matches, and then the baseline's", () => {
  const results = [
    result([{ ...pod('a'), baselined: true } as Match], { name: 'old', severity: 'critical' }),
    result([pod('a')], { name: 'added', severity: 'low' }),
    result(undefined, { name: 'failed', status: 'Failed' }),
    result([], { name: 'overdue', overdue: true }),
    result([], { name: 'partial', partial: true }),
  ];
  expect(listHeadlines(results).slice(0, 5)).toEqual(['failed', 'overdue', 'partial', 'added', 'old']);
});

test('the table leaves writes in their order, and its total is not 0 beside a failure', () => {
  const results = [result(undefined, { name: 'a', plan: [] }), result(undefined, { name: 'b', status: 'Failed' })];
  expect(listHeadlines(results)).toEqual(['a', 'b', 'Total: matches unknown, 2 policies, 1 failed']);
});
