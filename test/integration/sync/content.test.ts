import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { dumpRedis, MARKER, storeMarker } from '../../support/scan.ts';
import { isWrite, NOW, startSyncFleet } from '../../support/sync.ts';

const TEMPLATE = { annotations: { 'projectsveltos.io/template': 'ok' } };
const CONTENT = 'addons.projectsveltos.io/cluster-profile';

const base64 = (text: string) => Buffer.from(text).toString('base64');

const secret = (namespace: string, name: string, stringData: object = {}, type = 'Opaque', metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace, ...metadata },
  type,
  stringData,
});

test('referenced content is rendered for the cluster, and the hash follows it and the labels', async () => {
  const tricky = 'a", "evil": "b';
  const contexts = (server: string) => ({ [tricky]: { server } });
  const { client, writer, syncSet, configMap, namespace, name, resultWhen, live } = await startSyncFleet({ contexts });
  const manifest = (object: string) => `apiVersion: v1
kind: ConfigMap
metadata: {name: ${object}, namespace: ${namespace}}
data:
  cluster: "{{ .Cluster.metadata.name }}"
  size: {{ .Cluster.metadata.labels.size }}
  zone: "in {{ index .Cluster.metadata.labels "topology.kubernetes.io/zone" }}"`;
  const source = (...objects: string[]) =>
    cluster.apply(configMap('source', { all: objects.map(manifest).join('\n---\n') }, TEMPLATE));
  const label = (labels: object) =>
    client.addCluster(tricky, { labels: { 'topology.kubernetes.io/zone': 'eu', ...labels }, replace: true });
  await Promise.all([writer(), source('a', 'b'), label({ size: '3' })]);
  const set = syncSet({ policyRefs: [{ kind: 'ConfigMap', namespace, name: 'source' }], clusters: [tricky] });
  const [first] = await client.submit(set, { wait: true });
  expect((await cluster.get(configMap('a'))).data).toEqual({ cluster: tricky, size: '3', zone: 'in eu' });

  await label({ size: 'true' });
  const relabelled = await resultWhen(name, ({ hash }) => hash !== first?.hash);
  expect((await cluster.get(configMap('a'))).data.size).toBe('true');
  await source('a');
  const [edited] = await client.submit(set, { wait: true });
  expect(edited?.hash).not.toBe(relabelled.hash);
  await label({});
  expect((await resultWhen(name, ({ reason }) => reason === 'Invalid')).failureMessage).toMatch(
    /key all: .*label "size"/,
  );
  expect(await live()).toEqual(['a', 'source']);
});

test("Hive's kinds run unedited, with their templates", async () => {
  const { client, writer, configMap, put, namespace, name } = await startSyncFleet();
  await Promise.all([
    writer(),
    put('patched'),
    cluster.apply(secret(namespace, 'from', { k: 'v' })),
    client.addCluster('prod', { labels: { env: 'prod' } }),
  ]);
  const hive = (kind: string, metadata: object, spec: object) => ({
    apiVersion: 'hive.openshift.io/v1',
    kind,
    metadata: { name, ...metadata },
    spec,
  });
  const results = await client.submit(
    [
      hive(
        'SyncSet',
        { namespace },
        {
          clusterDeploymentRefs: [{ name: 'prod' }],
          secretMappings: [{ sourceRef: { name: 'from' }, targetRef: { name: 'to', namespace } }],
        },
      ),
      hive(
        'SelectorSyncSet',
        {},
        {
          clusterDeploymentSelector: { matchLabels: { env: 'prod' } },
          enableResourceTemplates: true,
          enablePatchTemplates: true,
          resources: [configMap('a', { env: '{{ fromCDLabel "env" }}', none: '{{ fromCDLabel "none" }}' })],
          patches: [
            {
              apiVersion: 'v1',
              kind: 'ConfigMap',
              namespace,
              name: 'patched',
              patch: '{"data": {"env": "{{ fromCDLabel "env" }}"}}',
            },
          ],
        },
      ),
    ],
    { wait: true },
  );
  expect(results.map((it) => it.syncSetInstance)).toMatchObject([
    {
      spec: { syncSetRef: { name }, resourceApplyMode: 'Upsert' },
      status: { applied: true, resources: [], secretReferences: [{ name: 'to' }] },
    },
    { spec: { selectorSyncSetRef: { name } }, status: { applied: true, patches: [{ name: 'patched' }] } },
  ]);
  expect((await cluster.get(configMap('a'))).data).toEqual({ env: 'prod', none: '' });
  expect((await cluster.get(configMap('patched'))).data).toEqual({ env: 'prod' });
});

test('content is read only from allowed namespaces, and from a Secret only of the right type', async () => {
  const { writer, sync, namespace, proxy } = await startSyncFleet();
  const other = await cluster.namespace();
  await Promise.all([writer(), cluster.apply(secret(other, 'theirs')), cluster.apply(secret(namespace, 'opaque'))]);
  const theirs = { name: 'theirs', namespace: other };
  const refused = { reason: 'Forbidden', failureMessage: expect.stringContaining('--source-namespaces') };
  expect(await sync({ secretMappings: [{ sourceRef: theirs, targetRef: { name: 'to', namespace } }] })).toMatchObject(
    refused,
  );
  expect(await sync({ policyRefs: [{ kind: 'Secret', ...theirs }] })).toMatchObject(refused);
  expect(proxy.requests(other)).toEqual([]);
  expect((await sync({ policyRefs: [{ kind: 'Secret', name: 'opaque', namespace }] })).failureMessage).toContain(
    CONTENT,
  );
  expect(proxy.requests(isWrite)).toEqual([]);
});

test("no Secret's value reaches Redis, a log, a plan or an error", async () => {
  const { client, writer, sync, syncSet, configMap, namespace, redis, feed } = await startSyncFleet();
  const values = ['hunter2-mapped', 'hunter2-rotated', 'hunter2 content!'] as const;
  const from = (value: string) => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': value, note: 'kept' };
    return cluster.apply(
      secret(namespace, 'from', { password: value }, 'test.dev/own', { labels: { app: 'db' }, annotations }),
    );
  };
  const content = (text: string) => cluster.apply(secret(namespace, 'content', { all: text }, CONTENT, TEMPLATE));
  const [{ logs }] = await Promise.all([
    writer(),
    from(values[0]),
    content(JSON.stringify(configMap('a', { k: values[2] }))),
  ]);
  const spec = {
    secretMappings: [{ sourceRef: { name: 'from', namespace }, targetRef: { name: 'to', namespace } }],
    policyRefs: [{ kind: 'Secret', namespace, name: 'content' }],
  };
  await storeMarker(client);
  expect(await dumpRedis(redis.url)).toContain(MARKER);
  const seen: unknown[] = [];
  const run = async () => {
    const [result, plan] = [await sync(spec), await client.submit(syncSet(spec), { ...NOW, dryRun: true })];
    seen.push(result, plan, await dumpRedis(redis.url));
    return result;
  };
  const first = await run();
  expect(await cluster.get(secret(namespace, 'to'))).toMatchObject({
    metadata: { labels: { app: 'db' }, annotations: { note: 'kept' } },
    type: 'test.dev/own',
    data: { password: base64(values[0]) },
  });
  expect((await cluster.get(configMap('a'))).data.k).toBe(values[2]);
  await from(values[1]);
  expect((await run()).hash).not.toBe(first.hash);
  expect((await cluster.get(secret(namespace, 'to'))).data.password).toBe(base64(values[1]));

  const faults = [
    ['Rejected', JSON.stringify(configMap('a', {}, { labels: { k: values[2] } }))],
    ['Invalid', JSON.stringify(configMap('a', {}, { annotations: { 'config.kubernetes.io/depends-on': values[2] } }))],
    ['Invalid', `a: {{ ${values[2]} }}`],
    ['Invalid', `%${values[2]}\n: [`],
    ['Invalid', JSON.stringify(configMap('a', {}, { labels: { [values[2]]: 1 } }))],
  ] as const;
  for (const [reason, text] of faults) {
    await content(text);
    expect((await run()).reason).toBe(reason);
  }
  await eventually(() => logs.some(({ reason }) => reason === 'Rejected'));
  const everything = JSON.stringify([seen, logs, await feed()]);
  expect(everything).toContain('secretMappings');
  for (const text of ['hunter2', ...values.map(base64)]) expect(everything).not.toContain(text);
});

test('a mapped Secret is rotated and pruned, however its source is annotated', async () => {
  const { client, writer, sync, namespace, name } = await startSyncFleet();
  const annotations = {
    'config.kubernetes.io/depends-on': '/namespaces/hub/ConfigMap/other',
    'client.lifecycle.config.k8s.io/mutation': 'ignore',
    'cli-utils.sigs.k8s.io/on-remove': 'keep',
    'moonsieve.dev/adopted': 'true',
  };
  const spec = { secretMappings: [{ sourceRef: { name: 'from', namespace }, targetRef: { name: 'to', namespace } }] };
  await writer();
  for (const pin of ['old', 'new']) {
    await cluster.apply(secret(namespace, 'from', { pin }, 'Opaque', { annotations }));
    expect(await sync(spec)).toMatchObject({ status: 'Provisioned' });
    expect((await cluster.get(secret(namespace, 'to'))).data.pin).toBe(base64(pin));
  }
  await client.remove(name, { wait: true });
  const { items } = await cluster.request('GET', `/api/v1/namespaces/${namespace}/secrets`);
  expect(items).toMatchObject([{ metadata: { name: 'from' } }]);
});

test('the hash of a mapped Secret cannot be worked out from its values', async () => {
  const { writer, sync, namespace } = await startSyncFleet();
  const from = secret(namespace, 'from', { pin: '1234' });
  await Promise.all([writer(), cluster.apply(from)]);
  const spec = { secretMappings: [{ sourceRef: { name: 'from', namespace }, targetRef: { name: 'to', namespace } }] };
  const { hash } = await sync(spec);
  expect((await sync(spec)).hash).toBe(hash);
  await cluster.delete(from);
  await cluster.apply(from);
  expect((await sync(spec)).hash).not.toBe(hash);
});
