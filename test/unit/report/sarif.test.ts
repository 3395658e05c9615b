import { expect, test } from 'vitest';
import type { ReportedMatch, ReportedResult } from '../../../src/report/results.ts';
import { formatSarif } from '../../../src/report/sarif.ts';

const result = (name: string, matches: ReportedMatch[], more: Partial<ReportedResult> = {}): ReportedResult => ({
  kind: 'Selection',
  name,
  cluster: { name: 'prod' },
  hash: '',
  status: 'Provisioned',
  errors: [],
  matches,
  ...more,
});
const node = (name: string): ReportedMatch => ({ apiVersion: 'v1', kind: 'Node', name });

test("beyond 25,000 results the baseline's are left out first, and the report says so", () => {
  const old = Array.from({ length: 24_999 }, (_, index) => ({ ...node(`a${index}`), baselined: true as const }));
  const warnings: string[] = [];
  const text = formatSarif(
    [result('old', old, { severity: 'high' }), result('added', [node('z')]), result('late', [], { overdue: true })],
    {
      version: '1.0.0',
      policies: new Map(),
      gate: { baseline: { fixed: 0, notRun: 0 } },
      locateManifests: () => [],
      resolvePlace: ({ file, line }) => ({ uri: file, line }),
      onWarning: (message) => warnings.push(message),
    },
  );
  const [{ results, invocations }] = JSON.parse(text).runs;
  expect([results.length, invocations[0].executionSuccessful]).toEqual([25_000, false]);
  expect(warnings).toEqual([expect.stringMatching(/^2 matches are left out/)]);
  expect(results.slice(0, 4)).toMatchObject([
    { level: 'error', message: { text: warnings[0] } },
    { level: 'error', message: { text: expect.stringMatching(/^late on prod: Overdue/) } },
    { baselineState: 'new', suppressions: [], properties: { name: 'z' } },
    { baselineState: 'unchanged', suppressions: [{ kind: 'external' }] },
  ]);
});
