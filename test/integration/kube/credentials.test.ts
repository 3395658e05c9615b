import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ClusterApi, ClustersOptions } from '../../../src/kube/clusters.ts';
import { type Context, cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failureOf, namesOf, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const { token, ca } = cluster.access;
const EXPIRED = 'an-expired-token';

let proxy: Proxy;
beforeAll(async () => {
  proxy = await startProxy();
});
beforeEach(() => proxy.reset());
afterAll(() => proxy.stop());

const connect = (context: Context, options?: ClustersOptions, tenant?: string) =>
  openClusters(cluster.kubeconfig({ prod: { server: proxy.url, ...context } }), options).connect(
    { name: 'prod' },
    tenant,
  );
const read = (api: ClusterApi) => namesOf(api, { group: '', kind: 'Namespace', name: 'default' });
const expire = (old: string) => proxy.on(({ headers }) => headers.authorization === `Bearer ${old}`, { status: 401 });

describe('tokens', () => {
  test('a rejected token is Unauthorized after one reload, and is not in the error', async () => {
    const failure = await failureOf(read(connect({ token: EXPIRED })));
    expect(failure.reason).toBe('Unauthorized');
    expect(inspect(failure)).not.toContain(EXPIRED);
    expect(proxy.requests()).toHaveLength(2);
  });

  test('a token that a server quotes back is not in the error', async () => {
    proxy.on('/', { status: 403, body: JSON.stringify({ kind: 'Status', message: `\u001b[2Jno to ${token}` }) });
    const { message } = await failureOf(read(connect({})));
    expect(message).toContain('( [2Jno to [token])');
  });

  test('a token rotated in the kubeconfig is used with no restart', async () => {
    const file = cluster.kubeconfig({ prod: { token: EXPIRED } });
    const api = openClusters(file).connect({ name: 'prod' });
    expect(await failureOf(read(api))).toMatchObject({ reason: 'Unauthorized' });
    cluster.kubeconfig({ prod: {} }, file);
    expect(await read(api)).toEqual(['default']);
  });

  test('a rotated tokenFile is read again on a 401, and the caller sees no failure', async () => {
    const old = await cluster.serviceAccount();
    await old.grant({ resources: ['namespaces'] });
    const tokenFile = tempFile('token', `${old.token}\n`);
    const api = connect({ user: { tokenFile } });
    expect(await read(api)).toEqual(['default']);
    writeFileSync(tokenFile, token);
    const rule = expire(old.token);
    expect(await read(api)).toEqual(['default']);
    expect(rule.hits).toBe(1);
  });

  test("relative paths start from the kubeconfig's folder", async () => {
    const file = join(tempDir({ token, 'ca.crt': ca }), 'kubeconfig');
    const trust = { 'certificate-authority-data': null, 'certificate-authority': 'ca.crt' };
    cluster.kubeconfig({ prod: { user: { tokenFile: 'token' }, cluster: trust } }, file);
    expect(await read(openClusters(file).connect({ name: 'prod' }))).toEqual(['default']);
  });

  test('an OIDC id-token is used', async () => {
    const user = { 'auth-provider': { name: 'oidc', config: { 'id-token': token } } };
    expect(await read(connect({ user }))).toEqual(['default']);
  });

  test.each([
    [{ tokenFile: 'absent' }, 'Unauthorized', 'absent (ENOENT)'],
    [{ tokenFile: '/dev/null' }, 'Unauthorized', 'is empty'],
    [{ token: 'two\nlines' }, 'Invalid', 'is malformed'],
    [{ 'client-certificate-data': 'bm8=', 'client-key-data': 'bm8=' }, 'Invalid', 'is malformed'],
    [{ 'auth-provider': { name: 'gcp' } }, 'Invalid', 'use its exec plugin'],
  ])('the user %j sends nothing', async (user, reason, words) => {
    expect(await failureOf(read(connect({ user })))).toMatchObject({ reason, message: expect.stringContaining(words) });
    expect(proxy.requests()).toEqual([]);
  });
});

describe('plugins', () => {
  /** A plugin that notes each run's input in `runs`, in the folder that is its `$DIR`. */
  function plugin(script: string, fields = {}) {
    const command = tempFile('plugin', `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$DIR/runs"\n${script}\n`);
    const dir = dirname(command);
    chmodSync(command, 0o755);
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command,
      env: [{ name: 'DIR', value: dir }],
      ...fields,
    };
    const runs = () => readFileSync(join(dir, 'runs'), 'utf8').trim().split('\n');
    return { dir, user: { exec }, runs };
  }
  const print = (status: object) => `echo '${JSON.stringify({ kind: 'ExecCredential', status })}'`;

  /** Starts a child that never ends, and waits for it. */
  function hanging() {
    const { dir, user } = plugin('sleep 600 & echo $! > "$DIR/pid.new"; mv "$DIR/pid.new" "$DIR/pid"; wait');
    const started = () => existsSync(join(dir, 'pid'));
    const state = () => spawnSync('ps', ['-o', 'stat=', '-p', readFileSync(join(dir, 'pid'), 'utf8').trim()]).stdout;
    return { user, started, dead: () => /^\s*(Z|$)/.test(state().toString()) };
  }

  test('one run serves parallel requests, later ones, and other contexts with the same plugin', async () => {
    const { user, runs } = plugin(print({ token }));
    const clusters = openClusters(cluster.kubeconfig({ a: { user }, b: { user, server: proxy.url } }));
    await Promise.all(['a', 'a', 'b', 'b'].map((name) => read(clusters.connect({ name }))));
    await read(clusters.connect({ name: 'a' }));
    expect(runs().map((run) => JSON.parse(run))).toEqual([
      { apiVersion: 'client.authentication.k8s.io/v1', kind: 'ExecCredential', spec: { interactive: false } },
    ]);
  });

  test('a plugin that asks is told about the cluster', async () => {
    const { user, runs } = plugin(print({ token }), { provideClusterInfo: true });
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }];
    await read(connect({ user, cluster: { extensions } }));
    expect(JSON.parse(runs()[0] ?? '').spec.cluster).toEqual({
      server: proxy.url,
      'certificate-authority-data': Buffer.from(ca).toString('base64'),
      config: { audience: 'a' },
    });
  });

  test('it runs again when its credential has expired', async () => {
    const { user, runs } = plugin(print({ token, expirationTimestamp: '2020-01-01T00:00:00Z' }));
    const api = connect({ user });
    await api.serverVersion();
    await api.serverVersion();
    expect(runs()).toHaveLength(2);
  });

  test('it runs again, once, when parallel requests get a 401', async () => {
    const script = `if [ -e "$DIR/ran" ]; then ${print({ token })}; else ${print({ token: EXPIRED })}; fi; touch "$DIR/ran"`;
    const { user, runs } = plugin(script);
    const api = connect({ user });
    await Promise.all([api.serverVersion(), api.serverVersion(), read(api)]);
    expect(runs()).toHaveLength(2);
  });

  test('one that hangs blocks only its own cluster, and dies with its children at the deadline', async () => {
    const { user, started, dead } = hanging();
    const clusters = openClusters(cluster.kubeconfig({ a: { user }, b: {} }), { credentialTimeoutMs: 3000 });
    const failure = failureOf(read(clusters.connect({ name: 'a' })));
    await eventually(started);
    expect(await Promise.race([failure, read(clusters.connect({ name: 'b' }))])).toEqual(['default']);
    expect(await failure).toMatchObject({
      reason: 'Unauthorized',
      message: expect.stringMatching(/^cluster a: .*3000 ms/),
    });
    await eventually(dead);
  });

  test('closing kills a running one', async () => {
    const { user, started, dead } = hanging();
    const clusters = openClusters(cluster.kubeconfig({ a: { user } }), { credentialTimeoutMs: 600_000 });
    const failure = failureOf(read(clusters.connect({ name: 'a' })));
    await eventually(started);
    expect(dead()).toBe(false);
    clusters.close();
    expect(await failure).toMatchObject({ reason: 'Cancelled' });
    await eventually(dead);
  });

  test.each([
    ['echo hunter2; echo hunter2 >&2; exit 3', {}, 'failed with exit code 3'],
    ['echo hunter2', {}, 'printed no ExecCredential'],
    [print({}), {}, 'printed no ExecCredential'],
    ['yes hunter2', {}, 'printed more than 1 MiB'],
    ['', { command: './absent', args: ['hunter2'] }, 'cannot be run (ENOENT)'],
    ['', { interactiveMode: 'Always' }, 'needs a terminal'],
  ])('%j with %j is Unauthorized, and its output stays out of the error', async (script, fields, words) => {
    const failure = await failureOf(read(connect({ user: plugin(script, fields).user })));
    expect(failure).toMatchObject({ reason: 'Unauthorized', message: expect.stringContaining(words) });
    expect(inspect(failure)).not.toContain('hunter2');
  });
});

describe('identities', () => {
  const tenant = () => `system:serviceaccount:projectsveltos:${uniqueName('team')}--admin`;

  test('withdrawn rights are Forbidden, with who may not do what', async () => {
    const account = await cluster.serviceAccount();
    const revoke = await account.grant({ resources: ['namespaces'] });
    const api = connect({ token: account.token });
    expect(await read(api)).toEqual(['default']);
    await revoke();
    const { reason, message } = await failureOf(read(api));
    expect(reason).toBe('Forbidden');
    expect(message).toContain('cluster prod: not allowed to list namespaces');
    expect(message).toContain(account.user);
  });

  test("a tenant lists with its own rights, and discovery keeps the worker's", async () => {
    const user = tenant();
    const api = connect({}, {}, user);
    expect(await failureOf(read(api))).toMatchObject({ reason: 'Forbidden' });
    await cluster.grant(user, { resources: ['namespaces'] });
    expect(await read(api)).toEqual(['default']);
    expect(proxy.requests().map(({ path, headers }) => [path, headers['impersonate-user']])).toEqual([
      ['/api/v1', undefined],
      ['/api/v1/namespaces', user],
      ['/readyz', undefined],
      ['/api/v1/namespaces', user],
      ['/api/v1/namespaces', user],
    ]);
  });

  test('a worker that may not impersonate does not fall back on its own rights', async () => {
    const [account, user] = [await cluster.serviceAccount(), tenant()];
    await Promise.all([account.user, user].map((name) => cluster.grant(name, { resources: ['namespaces'] })));
    const api = connect({ token: account.token }, {}, user);
    expect(await failureOf(read(api))).toMatchObject({ reason: 'Forbidden' });
    await account.grant({ resources: ['serviceaccounts'], verbs: ['impersonate'] });
    expect(await read(api)).toEqual(['default']);
  });

  test.each(['', ' ', 'a\r\nb'])('the tenant %j is refused', async (user) => {
    expect(await failureOf(read(connect({}, {}, user)))).toMatchObject({ reason: 'Invalid' });
  });

  test("the kubeconfig's own impersonation holds, groups included, but a tenant does not inherit it", async () => {
    const user = { token, as: 'someone', 'as-uid': '7', 'as-user-extra': { 'a.test/b': ['c'] } };
    const master = { ...user, 'as-groups': ['other', 'system:masters'] };
    expect(await failureOf(read(connect({ user })))).toMatchObject({ reason: 'Forbidden' });
    expect(proxy.requests()[0]?.headers).toMatchObject({ 'impersonate-uid': '7', 'impersonate-extra-a.test%2fb': 'c' });
    expect(await read(connect({ user: master }))).toEqual(['default']);
    expect(await failureOf(read(connect({ user: master }, {}, tenant())))).toMatchObject({ reason: 'Forbidden' });
  });
});
