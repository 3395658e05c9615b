import { expect, test } from 'vitest';
import { computeBreakdown } from '../../../src/report/breakdown.ts';
import { html } from '../../../src/report/html/markup.ts';
import { htmlFormat } from '../../../src/report/html/page.ts';
import { MAX_LISTED_FINDINGS } from '../../../src/report/html/policies.ts';
import type { FleetContext, ReportedMatch, ReportedResult } from '../../../src/report/results.ts';

const pod = (name: string, fields: Partial<ReportedMatch> = {}): ReportedMatch => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'shop',
  name,
  ...fields,
});

const result = (name: string, fields: Partial<ReportedResult> = {}): ReportedResult => ({
  name,
  kind: 'Selection',
  cluster: { name: 'prod' },
  hash: 'h',
  status: 'Provisioned',
  errors: [],
  matches: [],
  ...fields,
});

const owner = { kind: 'Deployment', name: 'web' };

/** Returns the words of the page's body. */
function readPage(results: ReportedResult[], fleet: FleetContext = {}): string {
  const page = htmlFormat.format(results, 'details', fleet);
  const body = page.slice(page.indexOf('<body>'), page.indexOf('<footer>'));
  return body.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');
}

test('the template escapes every value but its own markup', () => {
  const inner = html`<b>${'<&>'}</b>`;
  expect(html`<p title="${`"'`}">${[inner, false, undefined, 1234567, '\u001b']}</p>`.text).toBe(
    '<p title="&#34;&#39;"><b>&#60;&#38;&#62;</b>1,234,567\\u001b</p>',
  );
});

test('a gap touches its own severity, cluster and policy, and every namespace', () => {
  const { total, bySeverity, byCluster, byNamespace, byPolicy } = computeBreakdown([
    result('a', { severity: 'high', matches: [pod('web-1', { owner }), pod('web-2', { owner })] }),
    result('b', { cluster: { name: 'edge' }, overdue: true, matches: [pod('p', { namespace: undefined })] }),
  ]);
  const listGaps = (totals: Map<string, { gaps: number }>) =>
    [...totals].filter(([, it]) => it.gaps).map(([key]) => key);
  expect(total).toMatchObject({ findings: 2, matches: 3, old: 1, gaps: 1 });
  expect([bySeverity, byCluster, byNamespace, byPolicy].map(listGaps)).toEqual([
    ['medium'],
    ['edge'],
    ['shop', ''],
    ['Selection/b'],
  ]);
});

test('past its limit the page lists the most severe findings, and its totals count them all', () => {
  const pods = (count: number) => Array.from({ length: count }, (_, index) => pod(`p${index}`));
  const text = readPage([
    result('minor', { severity: 'low', matches: pods(7) }),
    result('large', { severity: 'high', matches: pods(MAX_LISTED_FINDINGS) }),
    result('small', { severity: 'high', matches: pods(3) }),
  ]);
  expect(text).toContain(' 50,010 findings ');
  expect(text).toContain(
    'lists 50,000 findings, the most severe first. The totals also count the other 10, and -o csv',
  );
  expect(text.match(/ Pod p\d/g)).toHaveLength(MAX_LISTED_FINDINGS);
  expect(text.slice(text.lastIndexOf('Not listed: 3'))).toMatch(
    /^Not listed: 3 more findings.* small high 3 findings Pod p0 shop Pod p1 shop Pod p2 shop minor low 7 findings Not listed: 7/,
  );
});

const failure = { status: 'Failed', reason: 'Forbidden', failureMessage: 'no', matches: undefined } as const;

test.each<[string, ReportedResult[], string[], FleetContext?]>([
  [
    'a finding is in the baseline only if all its matches are, and new ones come first',
    [
      result('a', {
        matches: [pod('known', { baselined: true }), pod('w1', { owner, baselined: true }), pod('w2', { owner })],
      }),
    ],
    ['1 new, 1 in the baseline', 'Deployment web : 2 Pods shop Pod known shop in the baseline'],
  ],
  [
    'matches that were only counted are in the totals',
    [result('a', { matches: [pod('p')], matchCount: 6, omitted: new Map([['billing', { findings: 2, matches: 5 }]]) })],
    ['3 findings 6 matches', 'billing – – 2 – – 2', 'Not listed: 2 more findings'],
  ],
  [
    'policies that fail alike share an entry',
    ['a', 'b', 'c', 'd'].map((name) => result(name, failure)),
    ['Failed 4 policies on prod Forbidden: no. There is no answer.'],
  ],
  [
    'a definition without a target is a gap',
    [result('a')],
    ['Not run b has no target: no cluster fits', 'Unknown incomplete'],
    { withoutTarget: [{ kind: 'Selection', name: 'b', reason: 'NoTarget', failureMessage: 'no cluster fits' }] },
  ],
  [
    "an Action's preview names each object, and not its owner",
    [result('a', { kind: 'Action', matches: [pod('w1', { owner }), pod('w2', { owner })] })],
    ['2 findings · a preview', 'Pod w1 shop Pod w2 shop'],
  ],
  [
    'what a SyncSet matches, and what is being removed, are no findings',
    [
      result('base', { kind: 'SyncSet', inventory: [], matches: [pod('p')] }),
      result('gone', { status: 'Removing', stale: true }),
    ],
    ['No policy was checked', 'Other results SyncSet/base on prod Provisioned 0 of 0 objects gone on prod Removing'],
  ],
  [
    'a Classifier gives its verdict',
    [result('a', { classification: { matching: true, labels: { gpu: 'yes' } } })],
    ['The cluster matches: gpu=yes'],
  ],
  [
    'health, warnings and a narrowed scope are shown',
    [
      result('a', {
        matches: [pod('p', { health: 'Degraded' })],
        warnings: ['beware'],
        narrowedTo: { namespace: 'shop' },
      }),
    ],
    ['in namespace shop only', 'Warnings beware a on prod', 'Pod p shop Degraded'],
  ],
])('%s', (_title, results, phrases, fleet) => {
  const text = readPage(results, fleet);
  for (const phrase of phrases) expect(text).toContain(phrase);
});
