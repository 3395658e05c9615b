import { expect, test } from 'vitest';
import type { Match } from '../../../src/model/result.ts';
import { formatMatchTable } from '../../../src/report/match-table.ts';
import { narrowToNamespace } from '../../../src/report/namespace.ts';
import { formatResultDetails } from '../../../src/report/result-details.ts';
import { formatResultOverview } from '../../../src/report/result-overview.ts';
import type { ReportedResult } from '../../../src/report/results.ts';

const API_VERSIONS: Record<string, string> = { Pod: 'v1', Job: 'batch/v1', CronJob: 'batch/v1' };
const WEB = { kind: 'Deployment', name: 'web' };

const match = (kind: string, name: string, fields: Partial<Match> = {}): Match => ({
  apiVersion: API_VERSIONS[kind] ?? 'apps/v1',
  kind,
  namespace: 'shop',
  name,
  message: 'bad',
  ...fields,
});
const podsOfWeb = (count: number) =>
  Array.from({ length: count }, (_, at) => match('Pod', `web-${at}`, { owner: WEB }));
const toTable = (matches: Match[], now?: Date) => formatMatchTable({ kind: 'Selection' }, matches, now);

const result = (name: string, matches: Match[] | undefined, fields: Partial<ReportedResult> = {}): ReportedResult => ({
  kind: 'Selection',
  name,
  cluster: { name: 'prod' },
  hash: 'h',
  status: 'Provisioned',
  matches,
  counts: matches && { listed: 9, matched: matches.length, errors: 0 },
  errors: [],
  ...fields,
});

test('a workload has one row for each message, which says whether the workload itself matches', () => {
  const matches = [
    match('Pod', 'bare'),
    ...podsOfWeb(50),
    match('Pod', 'web-odd', { owner: WEB, message: 'worse' }),
    match('Pod', 'web-1', { owner: WEB, namespace: 'test' }),
    match('Pod', 'web-2', { owner: WEB, namespace: 'test' }),
    match('Deployment', 'web'),
    match('ReplicaSet', 'web-a', { owner: WEB }),
  ];
  expect(toTable(matches)).toEqual([
    'KIND        NAMESPACE  NAME  MATCHED                        MESSAGE',
    'Deployment  shop       web   itself, 1 ReplicaSet, 50 Pods  bad',
    'Deployment  shop       web   Pod web-odd                    worse',
    'Deployment  test       web   2 Pods                         bad',
    'Pod         shop       bare  itself                         bad',
  ]);
});

test("a Job's Pods follow it to its CronJob", () => {
  const job = match('Job', 'backup-1', { owner: { kind: 'CronJob', name: 'backup' } });
  const [, ...rows] = toTable([match('Pod', 'backup-1-a', { owner: { kind: 'Job', name: 'backup-1' } }), job]);
  expect(rows).toEqual(['CronJob  shop       backup  1 Job, 1 Pod  bad']);
});

test('manifests of one name, other kinds with an owner, and the matches of an Action keep their rows', () => {
  const manifests = ['a.yaml', 'b.yaml'].map((file) => match('Deployment', 'web', { source: { file, line: 1 } }));
  const table = toTable([...podsOfWeb(2), ...manifests, match('ControllerRevision', 'r', { owner: WEB })]);
  expect(table.slice(1).map((row) => row.split(/ {2,}/).slice(2, -1))).toEqual([
    ['r', 'itself'],
    ['web', 'itself, 2 Pods', 'a.yaml:1'],
    ['web', 'itself', 'b.yaml:1'],
  ]);
  expect(formatMatchTable({ kind: 'Action' }, podsOfWeb(2)).slice(1)).toEqual([
    'Pod   shop       web-0  bad',
    'Pod   shop       web-1  bad',
  ]);
});

test('a row has the age of its oldest match', () => {
  const matches = ['2026-03-02T09:00:00Z', '2026-03-01T08:00:00.5Z'].map((since) =>
    match('Pod', since, { owner: WEB, since }),
  );
  expect(toTable(matches, new Date('2026-03-02T10:30:00Z'))).toEqual([
    'KIND        NAMESPACE  NAME  MATCHED  SINCE  MESSAGE',
    'Deployment  shop       web   2 Pods   1d2h   bad',
  ]);
});

test('a pack shows what failed, then its findings by severity, each remedy once, and folds the rest', () => {
  const dev = { cluster: { name: 'dev' } };
  const results = [
    result('quiet', []),
    result('broken', undefined, { status: 'Failed', reason: 'Forbidden', failureMessage: 'no' }),
    result('minor', [match('Pod', 'a')], { severity: 'low' }),
    result('minor', [], { severity: 'low', ...dev }),
    result('major', [match('Pod', 'a')], { severity: 'high' }),
    result('major', [match('Pod', 'b')], { severity: 'high', ...dev }),
  ];
  const policies = new Map(results.map(({ name }) => [`Selection/${name}`, { remediation: `Mend ${name}.\n` }]));
  const lines = formatResultDetails(results, { policies, showTotals: true });
  expect(lines.filter((line) => !/^$|^ {2}(KIND|Pod)/.test(line))).toEqual([
    'broken on prod: Failed (Forbidden)',
    '  no',
    'major on prod: Provisioned, 1 of 9 matched, severity high',
    'major on dev: Provisioned, 1 of 9 matched, severity high',
    '  Remediation: Mend major.',
    'minor on prod: Provisioned, 1 of 9 matched, severity low',
    '  Remediation: Mend minor.',
    'No matches: quiet, minor (on 1 of 2 clusters)',
    'Total: 3 matches (2 high, 1 low), 4 policies, 2 clusters, 1 failed',
  ]);
});

test.for<[string, Partial<ReportedResult>]>([
  ['failed', { status: 'Failed', stale: true }],
  ['edited', { status: 'Provisioning', stale: true }],
  ['overdue', { overdue: true }],
  ['partial', { partial: true }],
  ['warned', { warnings: ['the namespace shpo does not exist'] }],
  ['excepted', { counts: { listed: 9, matched: 0, errors: 0, excepted: 2 } }],
  ['classified', { classification: { matching: true, labels: {} } }],
])('a result without matches is not folded if it is %s', ([name, fields]) => {
  const lines = formatResultDetails([result('a', []), result(name, [], fields), result('b', [])]);
  expect([lines[0], lines.at(-1)]).toEqual([expect.stringMatching(`^${name} on prod: `), 'No matches: a, b']);
});

test('both tables count the excepted objects, and a namespace narrows them', () => {
  const excepted = [match('Pod', 'a'), match('Pod', 'b', { namespace: 'bank' })];
  const counts = { listed: 9, matched: 0, errors: 0, excepted: 2 };
  const whole = result('x', [], { severity: 'high', excepted, counts });
  expect(formatResultDetails([whole])).toEqual(['x on prod: Provisioned, 0 of 9 matched, 2 excepted, severity high']);
  expect(formatResultOverview([whole], {})).toEqual([
    'NAME  CLUSTER  STATUS       SEVERITY  MATCHES  EXCEPTED',
    'x     prod     Provisioned  high      0        2',
  ]);
  expect(narrowToNamespace(whole, 'bank')).toMatchObject({ excepted: [{ name: 'b' }], counts: { excepted: 1 } });
  expect(JSON.stringify(narrowToNamespace(whole, 'other'))).not.toContain('excepted');
});
