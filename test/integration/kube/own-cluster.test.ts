import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findProgram } from '../../support/binaries.ts';
import { startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { follow, namesOf, openClusters } from '../../support/kube.ts';
import { tempDir } from '../../support/temp.ts';

const dir = tempDir();
const [certFile, keyFile] = [join(dir, 'client.crt'), join(dir, 'client.key')];

let own: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  const args = 'req -x509 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=client'.split(' ');
  execFileSync(findProgram('openssl') ?? 'openssl', [...args, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  // Without the watch cache, history outlives a restart, so a watch can resume rather than expire.
  own = await startCluster({ args: [`--client-ca-file=${certFile}`, '--watch-cache-sizes=configmaps#0'] });
});
afterAll(() => own.stop());

test('a client certificate works from files, from data and from a plugin', async () => {
  const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
  const status = { clientCertificateData: cert.toString(), clientKeyData: key.toString() };
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: 'printf',
    args: ['%s', JSON.stringify({ status })],
  };
  const contexts = {
    files: { user: { 'client-certificate': certFile, 'client-key': keyFile } },
    data: { user: { 'client-certificate-data': cert.toString('base64'), 'client-key-data': key.toString('base64') } },
    plugin: { user: { exec } },
  };
  const clusters = openClusters(own.kubeconfig({ ...contexts, anonymous: { user: {} } }));
  const read = (name: string) => namesOf(clusters.connect({ name }), { group: '', kind: 'Namespace', name: 'default' });
  for (const name of Object.keys(contexts)) expect(await read(name)).toEqual(['default']);
  await expect(read('anonymous')).rejects.toMatchObject({ reason: 'Forbidden' });
});

test('after an API server restart a watch resumes where history was kept, and expires where it was not', async () => {
  const [namespace, account] = [await own.namespace(), await own.serviceAccount()];
  await account.grant({ resources: ['configmaps', 'secrets'] });
  const clusters = openClusters(own.kubeconfig({ own: { token: account.token } }), { requestTimeoutMs: 120_000 });
  const api = clusters.connect({ name: 'own' });
  const put = (name: string) => own.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace } });
  const cached = await follow(api, { group: '', kind: 'Secret', namespace });
  const { seen, ended } = await follow(api, { group: '', kind: 'ConfigMap', namespace });
  await put('before');
  await eventually(() => seen.length === 1);

  await own.restart();
  await put('after');
  const resumed = eventually(() => seen.length === 2).then(() => 'resumed');
  expect(await Promise.race([resumed, ended])).toBe('resumed');
  expect(seen).toEqual(['ADDED before', 'ADDED after']);
  expect(await cached.ended).toBe('expired');
});
