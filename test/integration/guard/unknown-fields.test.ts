import { expect, test } from 'vitest';
import { startActions, transforming } from '../../support/actions.ts';
import { cliJson } from '../../support/cli.ts';
import { cluster } from '../../support/cluster.ts';
import { resigned, selecting, snapshot, tryRestore } from '../../support/snapshot.ts';
import { tempFile } from '../../support/temp.ts';
import { cleaner, hive, managedAction, ours, writing } from '../../support/writes.ts';

const TYPE = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' };
const SELECTOR = { group: 'networking.k8s.io', version: 'v1', kind: 'NetworkPolicy' };
const MISSPELT = { podSelector: { matchLabel: { app: 'web' } } };

const policy = (namespace: string, name: string, spec: object) => ({ ...TYPE, metadata: { namespace, name }, spec });

function listWays(namespace: string) {
  const [created, updated] = [policy(namespace, 'new', MISSPELT), policy(namespace, 'old', MISSPELT)];
  const target = { namespace, name: 'old' };
  const merge = { ...target, patchType: 'merge', patch: JSON.stringify({ spec: MISSPELT }) };
  const json = {
    ...target,
    patchType: 'json',
    patch: '[{"op":"add","path":"/spec/podSelector/matchLabel","value":{}}]',
  };
  const transform = transforming('obj.spec.podSelector.matchLabel = {app = "web"}');
  const resourceSelectors = [{ ...SELECTOR, namespace }];
  return {
    Create: ours('Action', { actionType: 'Create', kube: { template: created } }),
    Update: ours('Action', { actionType: 'Update', kube: { template: updated } }),
    Patch: ours('Action', { actionType: 'Patch', kube: { resource: 'networkpolicy', ...merge } }),
    transform: ours('Action', { actionType: 'Update', resourceSelectors, transform }),
    Cleaner: cleaner({ action: 'Transform', resourcePolicySet: { resourceSelectors }, transform }),
    ManagedClusterAction: managedAction('Create', { template: created }),
    "a set's resource": ours('SyncSet', { resources: [created] }),
    CreateOrUpdate: ours('SyncSet', { resources: [updated], applyBehavior: 'CreateOrUpdate' }),
    "a set's merge patch": ours('SyncSet', { patches: [{ ...TYPE, ...merge }] }),
    "a Hive set's JSON patch": hive('SyncSet', { patches: [{ ...TYPE, ...json }] }),
  };
}

const WAYS = Object.keys(listWays('')) as (keyof ReturnType<typeof listWays>)[];

test.each(WAYS)('%s with a misspelt field is refused, and so is its dry run', async (way) => {
  const { run, namespace } = await startActions();
  const before = await cluster.apply(policy(namespace, 'old', { podSelector: { matchLabels: { app: 'db' } } }));
  const document = listWays(namespace)[way];
  for (const dryRun of [true, false]) {
    const { reason, failureMessage } = await run(document, { ...writing(document), dryRun });
    expect([reason, failureMessage]).toEqual([
      'Rejected',
      expect.stringContaining('unknown field "spec.podSelector.matchLabel"'),
    ]);
  }
  const { items } = await cluster.request('GET', `/apis/${TYPE.apiVersion}/namespaces/${namespace}/networkpolicies`);
  expect(items.map((it: any) => it.metadata.resourceVersion)).toEqual([before.metadata.resourceVersion]);
});

// Server-side apply refuses an unknown field under any validation, as it does for kubectl.
test.each(WAYS.filter((way) => way !== "a set's resource"))('--field-validation warn lets %s through', async (way) => {
  const { redis, namespace } = await startActions();
  await cluster.apply(policy(namespace, 'old', { podSelector: {} }));
  const document = listWays(namespace)[way];
  const flags = ['--cluster', 'prod', '--wait', ...(way === 'Cleaner' ? ['--as-action', '--once'] : [])];
  const submit = (...more: string[]) =>
    cliJson(['submit', tempFile('write.json', JSON.stringify(document)), '--redis', redis.url, ...flags, ...more]);
  const [refused] = (await submit()).results;
  expect(refused.failureMessage).toContain('--field-validation warn');
  expect((await submit('--field-validation', 'warn')).results).toMatchObject([
    { status: 'Provisioned', hash: refused.hash },
  ]);
});

test('restore refuses an object with a field that the cluster does not know, unless it is told to drop it', async () => {
  const fleet = await startActions(false);
  const saved = await cluster.apply(policy(fleet.namespace, 'old', { podSelector: { matchLabels: { app: 'db' } } }));
  const taken = await snapshot(fleet, selecting([{ ...SELECTOR, namespace: fleet.namespace }]), '--cluster', 'prod');
  const file = resigned(taken, (text) => text.replace('"matchLabels"', '"matchLabel"'));
  await cluster.delete(saved);
  const refused = await tryRestore(fleet, [file, '--cluster', 'prod']);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('unknown field "spec.podSelector.matchLabel"'),
  });
  expect((await tryRestore(fleet, [file, '--cluster', 'prod', '--field-validation', 'warn'])).code).toBe(0);
  expect((await cluster.get(saved)).spec.podSelector).toEqual({});
});
