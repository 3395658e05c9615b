import { expect, test } from 'vitest';
import { findBundledPath, listBundledPolicies } from '../../../src/files/bundled-policies.ts';
import type { Match } from '../../../src/model/result.ts';
import {
  buildReport,
  computeFleetId,
  formatReportName,
  MAX_RESULTS_BYTES,
  REPORT_NAME,
  toFailResults,
} from '../../../src/report/policy-report.ts';
import { load } from '../../../src/tester/index.ts';
import { planReports } from '../../../src/worker/policy-reports/plan.ts';

const fleet = computeFleetId('{moonsieve}', 'prod');
const policy = { fleet, kind: 'Selection', name: 'open-ports' };
const pod = (name: string, message?: string): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'shop',
  name,
  message,
});
const build = (matches: Match[]): any =>
  buildReport(policy, 'shop', { results: toFailResults(policy, matches), count: matches.length });

test('every definition gets a valid name and valid labels of its own', () => {
  const long = 'x'.repeat(252);
  const names = ['a.b', 'a-b', 'A_B', 'a b', '日本語', '中文', '-', `${long}1`, `${long}2`, `${'x'.repeat(35)}.y`];
  const identities = [
    ...names.map((name) => ({ kind: 'Selection', name })),
    { kind: 'Cleaner', name: 'a-b' },
    { kind: 'Selection', namespace: 'a', name: 'a-b' },
  ];
  const fleets = [fleet, computeFleetId('{other}', 'prod'), computeFleetId('{moonsieve}', 'alias')];
  const formatted = fleets.flatMap((it) => identities.map((identity) => formatReportName(identity, it)));
  expect(new Set(formatted).size).toBe(formatted.length);
  for (const name of formatted) {
    expect(name).toMatch(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/);
    expect(name).toMatch(REPORT_NAME);
  }
  for (const identity of identities) {
    const { labels } = buildReport({ fleet, ...identity }, '', { results: [], count: 0 });
    for (const value of Object.values(labels)) expect(value).toMatch(/^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/);
  }
});

test('names and ids never change, since the reports on clusters outlive a release', () => {
  expect([
    fleet,
    formatReportName(policy, fleet),
    build([pod('web')]).body.results[0].properties.resultID,
  ]).toMatchInlineSnapshot(`
    [
      "d7631b366ec229f8",
      "moonsieve-open-ports-08242d8c69a87ef4",
      "9dfc9f50d4a4d0d6",
    ]
  `);
});

test("a result's id does not depend on its message", () => {
  const [first, reworded, other] = build([pod('a', '1 day old'), pod('a', '2 days old'), pod('b', '1 day old')]).body
    .results;
  expect(reworded.properties).toEqual(first.properties);
  expect(other.properties).not.toEqual(first.properties);
});

test.each([
  ['plain text', 'x', 1],
  ['multi-byte text', '語', 3],
  ['text that the API server escapes', '<', 6],
])('a report is cut by its stored bytes, with %s', (_title, character, bytes) => {
  const { annotations, body } = build(Array.from({ length: 2000 }, (_, at) => pod(`p${at}`, character.repeat(1000))));
  const stored = JSON.stringify(body.results).replaceAll(character.repeat(1000), 'x'.repeat(1000 * bytes)).length;
  expect(stored).toBeLessThanOrEqual(MAX_RESULTS_BYTES + 1);
  expect(stored).toBeGreaterThan(MAX_RESULTS_BYTES - 7000);
  expect(body.summary.fail).toBe(2000);
  expect(annotations['moonsieve.dev/truncated']).toContain(`lists ${body.results.length} of 2000 failures`);
});

test('one huge message does not crowd out the others, and half a surrogate pair is replaced', () => {
  const { annotations, body } = build([pod('a', 'x'.repeat(2 ** 20)), pod('b', 'cut \ud83d')]);
  expect(body.results.map(({ message }: any) => message.slice(0, 5))).toEqual(['xxxxx', 'cut \ufffd']);
  expect(annotations).not.toHaveProperty(['moonsieve.dev/truncated']);
});

test('every bundled policy has its matches in reports', async () => {
  const match = { apiVersion: 'v1', kind: 'Service', namespace: 'shop', name: 'web' };
  const result: any = { status: 'Provisioned', matches: [match], errors: [] };
  const definitions = await load(findBundledPath('policies'));
  const plans = definitions.map((document: any) => {
    const record: any = { kind: 'Selection', name: document.metadata.name, document, places: {} };
    return planReports('fleet', record, result);
  });
  expect(plans).toHaveLength(listBundledPolicies().size);
  expect(plans.filter(({ matches }) => !matches?.has('shop')).map(({ policy }) => policy.name)).toEqual([]);
});
