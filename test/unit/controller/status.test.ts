import { expect, test } from 'vitest';
import { resourceSchema } from '../../../src/controller/resource.ts';
import { buildStatus, toClusterInfo } from '../../../src/controller/status.ts';
import type { ResultSummary } from '../../../src/model/result.ts';

const resource = resourceSchema.parse({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Selection',
  metadata: { name: 's', uid: 'u', resourceVersion: '1', generation: 1 },
});

const result = (name: string, fields: Partial<ResultSummary> = {}): ResultSummary => ({
  name: 's',
  kind: 'Selection',
  cluster: { name },
  hash: 'h'.repeat(44),
  status: 'Provisioned',
  matchCount: 1,
  errors: [],
  ...fields,
});

const many = <T>(length: number, make: (name: string) => T) => Array.from({ length }, (_, index) => make(`n-${index}`));
const row = (name: string) => ({ group: '', version: 'v1', kind: 'ConfigMap', resource: 'configmaps', name });

test.each<[string, Partial<ResultSummary>, number | undefined]>([
  ['a complete answer', {}, 2],
  ['a removed cluster', { status: 'Removed' }, 1],
  ['a failure with stale matches', { status: 'Failed', stale: true }, undefined],
  ['an edit that has not run', { status: 'Provisioning', stale: true }, undefined],
  ['a partial answer', { partial: true }, undefined],
  ['an overdue answer', { overdue: true }, undefined],
])('the total of matches with %s', (_title, fields, matched) => {
  expect(
    buildStatus(resource, { clusters: toClusterInfo('Selection', [result('a'), result('b', fields)]) }).matched,
  ).toBe(matched);
});

test.each<[Partial<ResultSummary>, Partial<ResultSummary>, string]>([
  [{}, { overdue: true }, 'Overdue'],
  [{ status: 'Provisioning' }, { overdue: true }, 'Overdue'],
  [{}, { status: 'Provisioning', overdue: true }, 'Overdue'],
  [{}, { status: 'Failed', overdue: true }, 'Overdue'],
  [{ status: 'Failed', overdue: true }, { status: 'Failed' }, 'Failed'],
])('with the results %j and %j, the second comes first and the reason is %s', (a, b, reason) => {
  const status = buildStatus(resource, { clusters: toClusterInfo('Selection', [result('a', a), result('b', b)]) });
  expect(status).toMatchObject({
    overdue: 1,
    conditions: [{ status: 'False', reason }],
    clusterInfo: [{ cluster: { name: 'b' } }, {}],
  });
});

test('a large fleet is counted in full, and listed as far as there is room, failures first', () => {
  const failed = result('last', { status: 'Failed', failureMessage: 'é'.repeat(1e6) });
  const status = buildStatus(resource, {
    clusters: toClusterInfo('Selection', [...many(20_000, result), failed]),
    inventories: new Map(many(20_000, (name) => [name, [row(name)]])),
  });
  expect(Buffer.byteLength(JSON.stringify(status))).toBeLessThan(530 * 1024);
  expect(status).toMatchObject({ clusters: 20_001, provisioned: 20_000, failed: 1 });
  expect(status.clusterInfo?.[0]?.cluster.name).toBe('last');
  expect(status.conditions?.[1]).toMatchObject({ type: 'InventoryKept', status: 'False' });
});

test('clusters with the same inventory share one copy of it', () => {
  const inventories = new Map(many(1000, (name) => [name, many(200, row)]));
  const { inventory, conditions } = buildStatus(resource, { clusters: [], inventories });
  expect(inventory?.map(({ clusters, objects }) => [clusters.length, objects.length])).toEqual([[1000, 200]]);
  expect(conditions).toHaveLength(1);
});
