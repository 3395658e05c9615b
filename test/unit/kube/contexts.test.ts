import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { inspect } from 'node:util';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createKubeconfigLoader, requireEndpoint } from '../../../src/kube/kubeconfig-loader.ts';
import { failureOf, openClusters } from '../../support/kube.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const text = (names: string[], server = 'https://one.test') =>
  JSON.stringify({
    'current-context': names[0],
    contexts: names.map((name) => ({ name, context: { cluster: name } })),
    clusters: names.map((name) => ({ name, cluster: { server } })),
  });

beforeEach(() => {
  vi.stubEnv('HOME', tempDir());
  vi.stubEnv('KUBECONFIG', undefined);
  vi.stubEnv('KUBERNETES_SERVICE_HOST', undefined);
});
afterEach(() => vi.unstubAllEnvs());

test('with no kubeconfig there is no cluster, rather than one on localhost', async () => {
  const clusters = openClusters(undefined);
  expect(await clusters.listContexts()).toEqual({ names: [] });
  expect(await failureOf(clusters.connect({ name: 'prod' }).serverVersion())).toMatchObject({
    reason: 'UnknownCluster',
    message: expect.stringContaining('--kubeconfig'),
  });
});

test('the option comes before KUBECONFIG, and that before the home folder', async () => {
  vi.stubEnv('HOME', tempDir({ '.kube/config': text(['home']) }));
  expect(await openClusters(undefined).listContexts()).toEqual({ names: ['home'], current: 'home' });
  vi.stubEnv('KUBECONFIG', tempFile('config', text(['env'])));
  expect(await openClusters(undefined).listContexts()).toEqual({ names: ['env'], current: 'env' });
  expect(await openClusters(tempFile('config', text(['flag']))).listContexts()).toEqual({
    names: ['flag'],
    current: 'flag',
  });
});

test('in a list of files the first definition wins, and missing or empty files are passed over', async () => {
  const dir = tempDir({ empty: '', one: text(['a']), two: text(['b', 'a'], 'https://two.test') });
  const config = await createKubeconfigLoader(
    ['absent', 'empty', 'one', 'two'].map((name) => join(dir, name)).join(delimiter),
  )();
  expect(config).toMatchObject({ names: ['a', 'b'], current: 'a' });
  expect(config.names.map((name) => requireEndpoint(config, name).cluster.server)).toEqual([
    'https://one.test',
    'https://two.test',
  ]);
});

test("a Pod's own credentials are the context in-cluster, which is current unless a kubeconfig has one", async () => {
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '::1');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '443');
  const config = await createKubeconfigLoader(undefined)();
  const account = '/var/run/secrets/kubernetes.io/serviceaccount';
  expect(config.current).toBe('in-cluster');
  expect(requireEndpoint(config, 'in-cluster')).toMatchObject({
    cluster: { server: 'https://[::1]:443', 'certificate-authority': `${account}/ca.crt` },
    user: { tokenFile: `${account}/token` },
  });
  expect(await openClusters(tempFile('config', text(['a']))).listContexts()).toEqual({
    names: ['a', 'in-cluster'],
    current: 'a',
  });
});

test('a file is parsed again when it changes, and only then', async () => {
  const file = tempFile('config', text(['a']));
  const read = createKubeconfigLoader(file);
  expect(await read()).toBe(await read());
  writeFileSync(file, '{');
  await expect(read()).rejects.toMatchObject({ reason: 'Invalid' });
  writeFileSync(file, text(['a', 'b']));
  expect((await read()).names).toEqual(['a', 'b']);
});

test('an unknown cluster names the first few contexts', async () => {
  const file = tempFile('config', text(Array.from({ length: 2000 }, (_, index) => `c${index}`)));
  expect(await failureOf(openClusters(file).connect({ name: 'prod' }).serverVersion())).toMatchObject({
    reason: 'UnknownCluster',
    message:
      'cluster prod: no kubeconfig context has this name: the contexts are c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 and 1990 more',
  });
});

test.each([
  [
    'users:\n- name: a\n  token: "hunter2\n',
    ':3: invalid YAML: unexpected end of the stream within a double quoted scalar',
  ],
  ['users: hunter2', ': the kubeconfig is malformed: correct its field users'],
  ['kind: Secret\ndata: hunter2', ': the kubeconfig is malformed: correct its field kind'],
  ['hunter2', ': the kubeconfig is malformed'],
])('%j is Invalid, naming the file and quoting nothing', async (content, message) => {
  const file = tempFile('config', content);
  const failure = await failureOf(openClusters(file).listContexts());
  expect(failure).toMatchObject({ reason: 'Invalid', message: file + message });
  expect(inspect(failure)).not.toContain('hunter2');
});

test.each([
  ['absent', 'ENOENT'],
  ['.', 'EISDIR'],
])('the path %j cannot be read', async (name, code) => {
  const file = join(tempDir(), name);
  expect(await failureOf(openClusters(file).listContexts())).toMatchObject({
    reason: 'Invalid',
    message: `${file}: cannot read the kubeconfig (${code})`,
  });
});

test.each([
  ['{cluster: absent}', 'the kubeconfig does not define cluster "absent"'],
  ['{cluster: good, user: absent}', 'the kubeconfig does not define user "absent"'],
  ['{cluster: bad}', 'cluster "bad" is malformed: correct its field server'],
  ['{cluster: good, user: bad}', 'user "bad" is malformed: correct its field token'],
])('the context %s fails alone', async (context, message) => {
  const file = tempFile(
    'config',
    `contexts: [{name: good, context: {cluster: good}}, {name: bad, context: ${context}}]
clusters: [{name: good, cluster: {server: "https://one.test"}}, {name: bad, cluster: {server: hunter2}}]
users: [{name: bad, user: {token: [hunter2]}}]`,
  );
  const config = await createKubeconfigLoader(file)();
  expect(() => requireEndpoint(config, 'bad')).toThrow(`${file}: ${message}`);
  expect(requireEndpoint(config, 'good').cluster.server).toBe('https://one.test');
});
