import { beforeEach, expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { type KubeObject, toObjectRef } from '../../../src/model/object.ts';
import { cluster } from '../../support/cluster.ts';
import { openClusters } from '../../support/kube.ts';

let api: ObjectApi;
let metadata: { namespace: string; name: string };

beforeEach(async () => {
  api = openClusters(cluster.kubeconfig()).connect({ name: 'admin' });
  metadata = { namespace: await cluster.namespace(), name: 'a' };
});

const containers = (...items: unknown[]) => ({ spec: { template: { spec: { containers: items } } } });

function job(fields: object = {}): KubeObject {
  const container = { name: 'a', image: 'a', env: [{ name: 'A', value: 'echoed": }, x' }], ...fields };
  const spec = { template: { spec: { restartPolicy: 'Never', containers: [container] } } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec };
}

async function expectRefusal(write: Promise<unknown>, cause: RegExp) {
  await expect(write).rejects.toMatchObject({ reason: 'Rejected', message: expect.stringMatching(cause) });
  await expect(write).rejects.not.toThrow(/echoed|ZWNob2Vk|managedFields|map\[/);
}

const WRONG_TYPE = /cannot unmarshal string into .*spec\.parallelism of type int32/;

test.each([
  ['merge', { spec: { parallelism: '2' } }, WRONG_TYPE],
  ['strategic', { spec: { parallelism: '2' } }, WRONG_TYPE],
  ['json', [{ op: 'replace', path: '/spec/parallelism', value: '2' }], WRONG_TYPE],
  ['json', [{ op: 'remove', path: '/spec/absent' }], /a path that does not exist/],
  ['strategic', containers({ image: 'b' }), /merge key: name/],
  ['strategic', containers('b'), /element types are not identical/],
  ['strategic', containers({ name: 'a', image: 'b' }), /spec.template: Invalid value: …: field is immutable/],
  [
    'merge',
    { spec: { parallelism: -1, backoffLimit: -2 } },
    /parallelism: Invalid value: -1: must .*backoffLimit: Invalid value: -2/,
  ],
] as const)('a refused %s patch %j shows its cause, and not the object', async (type, patch, cause) => {
  await expectRefusal(api.patch(toObjectRef(await api.create(job())), type, patch), cause);
});

test('so does a refused apply, replace or create', async () => {
  const stored = await api.apply(job());
  await expectRefusal(api.apply(job({ image: 'b' })), /field is immutable/);
  await expectRefusal(
    api.replace(JSON.parse(JSON.stringify(stored).replace('"image":"a"', '"image":"b"'))),
    /field is immutable/,
  );
  for (const verb of ['apply', 'create'] as const) {
    await expectRefusal(api[verb](job({ resources: { limits: { cpu: 'many' } } })), /quantities must match/);
  }
});

test.each([
  ['merge', { immutable: 'yes' }, /Secret.immutable of type bool/],
  ['strategic', { data: { pin: 1234 } }, /Secret.data of type/],
  ['strategic', { data: { pin: 'echoed!' } }, /illegal base64/],
] as const)("so does a Secret's %s patch %j", async (type, patch, cause) => {
  const secret = await api.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { k: 'echoed' } });
  await expectRefusal(api.patch(toObjectRef(secret), type, patch), cause);
});
