import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cli } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { connectToApi } from '../../support/server.ts';
import { tempDir, tempFile } from '../../support/temp.ts';
import { openConsole, spawnUp, startUp, stateException, stateManifest, statePolicy } from '../../support/up.ts';

const policy = tempFile('policy.json', statePolicy());
const folder = tempDir({ 'a.yaml': stateManifest('a') + stateManifest('b') });
const ARGS = [policy, '--from', `prod=${folder}`];
const syncSet = tempFile(
  'sync.json',
  JSON.stringify({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'SyncSet',
    metadata: { name: 'config' },
    spec: { resources: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'shop' } }] },
  }),
);

const findPidFile = (data: string) => join(data, 'up.redis', 'redis.pid');
const readRedisPid = (data: string) =>
  eventually(() => Number(readFileSync(findPidFile(data), 'utf8')) || false) as Promise<number>;

/** Lists the processes that have not ended. Nothing may be there to reap an orphan. */
function listProcesses() {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith('Z'))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(' ') }));
}

const isRunning = (pid: number) => listProcesses().some((it) => it.pid === pid);

type Up = Awaited<ReturnType<typeof startUp>>;

const waitForAnswers = (up: Up) =>
  eventually(async () => (await up.results()).every((it) => it.status === 'Provisioned'));

test('Redis and the data are private, the printed command reaches the fleet, and a second up is refused', async () => {
  const state = tempDir({ 'moonsieve/notes.txt': '' });
  chmodSync(join(state, 'moonsieve'), 0o755);
  const up = spawnUp(ARGS, { XDG_STATE_HOME: state });
  await openConsole(up);
  const data = join(state, 'moonsieve');
  const readMode = (name: string) => statSync(join(data, name)).mode & 0o777;
  expect(['.', 'up.redis', 'redis-url'].map(readMode)).toEqual([0o755, 0o700, 0o600]);
  const command = /export MOONSIEVE_REDIS=.*/.exec(up.output.stdout)?.[0];
  const url = new URL(execFileSync('/bin/sh', ['-c', `${command}; echo "$MOONSIEVE_REDIS"`], { encoding: 'utf8' }));
  expect(url).toMatchObject({ hostname: '127.0.0.1', password: expect.stringMatching(/^\w{48}$/) });
  expect((await cli(['status', '--redis', `redis://${url.host}`])).stderr).toMatch(/password|NOAUTH/);
  expect(JSON.stringify([listProcesses(), up.output])).not.toContain(url.password);

  const second = await spawnUp([...ARGS, '--data', data]).exited;
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`up is using it, as process ${up.pid}`) });
  await eventually(async () => {
    const { workers } = JSON.parse(
      (await cli(['workers', '-o', 'json'], { env: { MOONSIEVE_REDIS: url.href } })).stdout,
    );
    expect(workers).toMatchObject([{ allowWrites: false }]);
  });
});

test('closing the terminal ends everything without a word, though a browser follows the feed', async () => {
  const up = await startUp(ARGS);
  await waitForAnswers(up);
  await up.followEvents();
  const children = listProcesses().filter(({ parent }) => parent === up.pid);
  expect(children.map(({ pid }) => pid)).toContain(await readRedisPid(up.data));
  expect(await up.stop('SIGHUP')).toMatchObject({ code: 0, stderr: '' });
  await eventually(() => !children.some(({ pid }) => isRunning(pid)));
  expect(readdirSync(up.data).sort()).toEqual(['up.given', 'up.origins', 'up.redis']);
});

test('Ctrl-C during the start leaves nothing running', async () => {
  const data = tempDir();
  const up = spawnUp([...ARGS, '--data', data]);
  const redis = await readRedisPid(data);
  expect(await up.stop()).toMatchObject({ code: 0, stderr: '' });
  expect(isRunning(redis)).toBe(false);
});

test('a killed up takes its Redis along, the next stops one that was left, and a killed Redis ends up with an error', async () => {
  const first = await startUp(ARGS);
  const { data } = first;
  const firstRedis = await readRedisPid(data);
  await first.stop('SIGKILL');
  await eventually(() => !isRunning(firstRedis));

  const second = await startUp(ARGS, { data });
  const secondRedis = await readRedisPid(data);
  const guard = listProcesses().find(({ parent, command }) => parent === second.pid && command.startsWith('/bin/sh'));
  process.kill(guard?.pid as number, 'SIGKILL');
  await eventually(() => !isRunning(guard?.pid as number));
  await second.stop('SIGKILL');
  onTestFinished(() => {
    if (isRunning(secondRedis)) process.kill(secondRedis);
  });
  expect(isRunning(secondRedis)).toBe(true);

  const third = await startUp(ARGS, { data });
  await eventually(() => !isRunning(secondRedis));
  await waitForAnswers(third);

  process.kill(await readRedisPid(data), 'SIGKILL');
  expect(await third.exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('error: redis-server was ended by SIGKILL'),
  });
});

test('a restart keeps since, the feed, the trend and what was submitted by hand, and drops what it is no longer given', async () => {
  const from = (...pairs: string[]) => pairs.flatMap((pair) => ['--from', pair]);
  const [dropped, exception] = [statePolicy('dropped'), stateException('known', [{ name: 'b' }])];
  const first = await startUp([
    ...ARGS,
    tempFile('dropped.json', dropped),
    tempFile('known.json', exception),
    ...from(`gone=${folder}`, `moved=${folder}`),
  ]);
  await waitForAnswers(first);
  expect((await first.cli(['submit', syncSet, '--cluster', 'prod', '--wait'])).stdout).toContain('WritesDisabled');
  await first.cli(['submit', tempFile('by-hand.json', stateException('by-hand', [{ name: 'z' }]))]);
  const readTrend = async ({ url }: Up) => (await connectToApi(url).get('/trend')).points;
  const [sample] = await eventually(async () => {
    const points = await readTrend(first);
    return points.length > 1 && points;
  });
  const [[kept], [moved]] = [await first.matches('bad-state', 'prod'), await first.matches('bad-state', 'moved')];
  const feed = (await first.cli(['events'])).stdout;
  expect((await first.stop('SIGTERM')).code).toBe(0);

  const restarted = Date.now();
  const elsewhere = tempDir({ 'a.yaml': stateManifest('a') });
  const second = await startUp([...ARGS, ...from(`moved=${elsewhere}`)], { data: first.data });
  const current = (await second.results()).filter(({ status }) => status === 'Provisioned');
  expect(current.filter(({ lastSuccessTime }) => Date.parse(lastSuccessTime) < restarted)).toEqual([]);
  await eventually(async () => {
    expect((await second.results()).map(({ name, cluster, status }) => `${name} ${cluster.name} ${status}`)).toEqual([
      'bad-state moved Provisioned',
      'bad-state prod Provisioned',
      'config prod Failed',
    ]);
  });
  expect((await connectToApi(second.url).get('/exceptions')).exceptions).toMatchObject([{ name: 'by-hand' }]);
  expect((await readTrend(second))[0]).toEqual(sample);
  expect(await second.matches('bad-state', 'prod')).toMatchObject([kept, { name: 'b' }]);
  expect((await second.matches('bad-state', 'moved'))[0].since).not.toBe(moved.since);
  expect((await second.cli(['events'])).stdout).toContain(feed);
  expect((await second.cli(['cluster', 'list'])).stdout).not.toContain('gone');
  expect(second.output.stderr).toMatch(/^(warning: cluster prod: nothing was written.*\n)?$/);
});

describe('up exits with 2 and starts nothing', () => {
  function createPath(script: string): Record<string, string> {
    const PATH = tempDir({ 'redis-server': `#!/bin/sh\n${script}\n` });
    chmodSync(join(PATH, 'redis-server'), 0o755);
    return { PATH };
  }
  const brokenPolicy = tempFile('broken.json', statePolicy().replace('return', 'then'));

  test.each<[string, string[], string, Record<string, string>?]>([
    ['without a redis-server', ARGS, 'apt install redis-server', { PATH: tempDir() }],
    ['with an old redis-server', ARGS, 'the one on PATH is 6.0.16', createPath('echo Redis server v=6.0.16')],
    ['for a script that does not compile', [brokenPolicy, '--from', `prod=${folder}`], 'broken.json:1'],
    ['for a definition that writes', [...ARGS, syncSet], 'SyncSet/config writes to clusters, and up only reads'],
    ['for a path that does not exist', [policy, '--from', 'prod=/nonexistent'], '/nonexistent: cannot be read'],
    ['for a pipe', [policy, '--from', 'prod=-'], 'a pipe cannot stand for a cluster'],
    ['for a path without a name', [policy, '--from', folder], 'is not NAME=PATH'],
    ['for a name that is given twice', [...ARGS, '--cluster', 'prod'], 'prod is given by both --cluster and --from'],
    ['without any cluster', [policy], 'no current kubeconfig context'],
    ['for an unknown context', [policy, '--cluster', 'prdo'], 'cluster prdo: no kubeconfig context has this name'],
    ['for an address that others can reach', [...ARGS, '--listen', '0.0.0.0:80'], 'up serves only this machine'],
  ])('%s', async (_, args, message, env) => {
    const data = join(tempDir(), 'data');
    const ended = await spawnUp([...args, '--data', data], env).exited;
    expect(ended).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(existsSync(data)).toBe(false);
  });

  test('for a port that is in use', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    const ended = await spawnUp([...ARGS, '--data', tempDir(), '--listen', `${port}`]).exited;
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining(`port ${port} is in use`) });
  });

  test('for a data folder that every user can write to', async () => {
    const data = tempDir();
    chmodSync(data, 0o777);
    const ended = await spawnUp([...ARGS, '--data', data]).exited;
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining('every user can write to it') });
    expect(readdirSync(data)).toEqual([]);
  });

  test('for data that Redis cannot load, and quotes its log', async () => {
    const data = tempDir();
    mkdirSync(join(data, 'up.redis'));
    writeFileSync(join(data, 'up.redis', 'appendonly.aof'), 'damaged\n');
    const ended = await spawnUp([...ARGS, '--data', data]).exited;
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringMatching(/exited with code 1.*Bad file format/s) });
  });
});
