import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEVERITIES } from '../../../src/model/policy-info.ts';
import { BoundedResults } from '../../../src/report/bounded-results.ts';
import { computeBreakdown } from '../../../src/report/breakdown.ts';

const toResult = (name: string, severity: string, pods: object[]): any => ({
  kind: 'Selection',
  name,
  severity,
  cluster: { name: 'prod' },
  status: 'Provisioned',
  errors: [],
  counts: { listed: pods.length, matched: pods.length, errors: 0 },
  matches: pods.map((fields, index) => ({ apiVersion: 'v1', kind: 'Pod', name: `p${index}`, ...fields })),
});

function collect(results: any[], capacity: number) {
  const bounded = new BoundedResults(capacity);
  for (const result of results) bounded.add(result);
  return bounded.results;
}

test('the totals are the same however few matches are held', () => {
  const pod = fc.record({
    namespace: fc.constantFrom('a', 'b', undefined),
    owner: fc.constantFrom(undefined, { kind: 'Job', name: 'x' }, { kind: 'Job', name: 'y' }),
    health: fc.constantFrom(undefined, 'Healthy', 'Degraded'),
  });
  const specs = fc.array(fc.tuple(fc.constantFrom(...SEVERITIES), fc.array(pod, { maxLength: 60, size: 'max' })));
  const describeTotals = (results: any[]) => {
    const { total, byNamespace, byPolicy } = computeBreakdown(results);
    return [['', total] as const, ...byNamespace, ...byPolicy].map(([key, it]) => [
      key,
      it.findingsBySeverity,
      it.matches,
    ]);
  };
  const property = fc.property(specs, fc.nat(100), (given, capacity) => {
    const results = given.map(([severity, pods], index) => toResult(`r${index}`, severity, pods));
    const held = collect(results, capacity);
    expect(held.flatMap(({ matches }) => matches).length).toBeLessThanOrEqual(capacity);
    expect(describeTotals(held)).toEqual(describeTotals(results));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a large critical result keeps its matches while a smaller one of low severity can give way', () => {
  const [critical, low] = collect(
    [toResult('a', 'critical', Array(900).fill({})), toResult('b', 'low', Array(500).fill({}))],
    1000,
  );
  expect(critical.matches).toHaveLength(900);
  expect(low.matches?.length).toBeGreaterThan(20);
});

test('an object that a health policy finds Healthy is no finding', () => {
  const { total } = computeBreakdown([toResult('a', 'low', [{ health: 'Healthy' }, { health: 'Degraded' }])]);
  expect(total).toMatchObject({ findings: 1, matches: 1 });
});
