import { expect, test } from 'vitest';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';

const ROLES = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'ClusterRole', namespace: 'default' };

const eventSource = (selector: object) => ({
  apiVersion: 'lib.projectsveltos.io/v1beta1',
  kind: 'EventSource',
  metadata: { name: 'upstream' },
  spec: { resourceSelectors: [{ group: '', ...selector }] },
});

async function startSelecting() {
  const fleet = await startFleet();
  await fleet.worker();
  return { ...fleet, select: (policy: any) => fleet.client.select(policy, { cluster: 'prod' }) };
}

test('a namespace on a cluster-scoped kind is Invalid in our kinds, and a warning upstream', async () => {
  const { select } = await startSelecting();
  const message = expect.stringContaining('ClusterRole is cluster-scoped');
  expect(await select(ROLES)).toMatchObject({ status: 'Failed', reason: 'Invalid', failureMessage: message });
  expect(await select(eventSource(ROLES))).toMatchObject({ status: 'Provisioned', matches: [], warnings: [message] });
});

test('an empty answer says what is doubtful about it, and nothing if nothing is', async () => {
  const { select, selector } = await startSelecting();
  const empty = { status: 'Provisioned', matches: [] };
  expect(await select(selector({ namespace: 'shpo' }))).toMatchObject({
    ...empty,
    warnings: ['the namespace shpo does not exist'],
  });
  expect(await select(eventSource({ version: 'v1', kind: 'Namespaces' }))).toMatchObject({
    ...empty,
    warnings: [expect.stringContaining('v1 Namespaces is not served')],
  });
  for (const policy of [selector(), selector({ kind: 'Widget', optional: true }), selector({ version: undefined })]) {
    const result = await select(policy);
    expect([result.matches, result.warnings]).toEqual([[], undefined]);
  }
});

test("the API server's deprecation warning is in the result", async () => {
  const { select } = await startSelecting();
  const { warnings } = await select({ version: 'v1', kind: 'Endpoints' });
  expect(warnings).toEqual([expect.stringMatching(/^v1 Endpoints is deprecated in v1\.33\+/)]);
});

test('a watch keeps the warning about a namespace until an object appears in it', async () => {
  const { client, selection, resultWhen, feed } = await startSelecting();
  const namespace = uniqueName('later');
  await client.submit(selection('later', { namespace, name: 'a' }, { watch: true, clusters: ['prod'] }));
  expect(await resultWhen('later', ({ status }) => status === 'Provisioned')).toMatchObject({
    warnings: [`the namespace ${namespace} does not exist`],
  });
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace } });
  expect(await resultWhen('later', ({ matches }) => matches?.length === 1)).not.toHaveProperty('warnings');
  expect((await feed()).map(({ added }) => namesOf(added))).toEqual([['a']]);
});
