import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { namesOf, startFleet } from '../support/fleet.ts';
import { HOUR_MS, skewClock } from '../support/skewed-clock.ts';
import { tempFile } from '../support/temp.ts';

const fileOf = (document: object) => tempFile('policy.yaml', JSON.stringify(document));

async function start(options?: Parameters<typeof startFleet>[0]) {
  const fleet = await startFleet(options);
  const env = { MOONSIEVE_REDIS: fleet.redis.url };
  return {
    ...fleet,
    env,
    run: (...args: string[]) => cli(args, { env }),
    runJson: (...args: string[]) => cliJson(args, { env }),
  };
}

test('a frozen answer is overdue in every table, with its age and its cause, and status exits 1', async () => {
  const { client, put, selection, worker, resultWhen, run, runJson, env, redis, openRedis } = await start();
  const [running] = await Promise.all([worker(), put('a')]);
  const policy = selection('x', {}, { interval: '2s', clusters: ['prod'] });
  await client.submit(policy, { wait: true });
  const current = await run('status', 'x');
  await running.close();
  await Promise.all([put('b'), resultWhen('x', ({ overdue }) => overdue === true)]);

  const raw = openRedis();
  await raw.call('ACL', 'SETUSER', 'reader', 'on', '>word', '~*', '+@all', '-@write');
  const [overview, details, json, narrowed, reader] = await Promise.all([
    cli(['status'], { env: { ...env, ...skewClock(-HOUR_MS) } }),
    run('status', 'x'),
    runJson('status'),
    run('status', '-n', 'elsewhere'),
    run('status', '--redis', redis.url.replace('//', '//reader:word@')),
  ]);
  const stderr = expect.stringMatching(/^warning: .*no worker is alive.*\n$/);
  for (const ran of [overview, details, json, narrowed, reader]) expect(ran).toMatchObject({ code: 1, stderr });
  expect(overview.stdout).toMatch(/^x +prod +Provisioned \(overdue\) +1 \(overdue\) +\S+Z \((1m\d+|[1-5]\d)s ago\)$/m);
  expect(details.stdout).toMatch(
    /^x on prod: Provisioned \(overdue\), 1 of 1 matched, last success at \S+ \(\w+ ago\)/,
  );
  expect(json.results).toMatchObject([{ overdue: true }]);
  expect(narrowed.stdout).toContain('0 (overdue)');
  expect(current).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^x on prod: Provisioned, 1 of 1 matched, last success at \S+Z\n/),
    stderr: '',
  });

  expect(await run('submit', fileOf(policy))).toMatchObject({ stdout: expect.stringContaining('(overdue)'), stderr });
  const diffed = await run('diff', fileOf(selection('x', {}, { clusterSelector: 'env=none' })));
  expect(diffed.stderr).toMatch(/x would have no target.*\n.*x is overdue on 1 cluster/);
  await raw.config('SET', 'min-replicas-to-write', '1');
  for (const ran of await Promise.all([run('status'), run('workers')])) {
    expect(ran).toMatchObject({ code: 1, stderr: expect.stringMatching(/^warning: .*too few replicas.*\n$/) });
  }
  await raw.config('SET', 'min-replicas-to-write', '0');
  await raw.config('SET', 'maxmemory', '1');
  expect((await run('status')).stderr).toContain('Redis is full');
  expect(await run('remove', 'x')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Removing'),
    stderr: expect.stringContaining('no worker is alive'),
  });
});

test('a definition without a target is listed as having none, and status exits 1', async () => {
  const { client, selection, worker, run, runJson, resultWhen } = await start();
  await Promise.all([worker(), client.addCluster('prod', { labels: { env: 'prod' } })]);
  const selecting = (name: string, clusterSelector: string) => selection(name, {}, { clusterSelector });
  await client.submit([selecting('good', 'env=prod'), selecting('edited', 'env=prod')], { wait: true });
  await client.submit(selecting('edited', 'env=prdo'));
  await resultWhen('edited', ({ status }) => status === 'Removed');
  const submitted = await run('submit', fileOf(selecting('typo', 'env=prdo')));

  const [overview, typo, edited, json, good, unknown] = await Promise.all([
    run('status'),
    run('status', 'typo'),
    run('status', 'edited'),
    runJson('status'),
    runJson('status', 'good'),
    runJson('status', 'unknown'),
  ]);
  expect([overview, typo, edited, json, good, unknown].map(({ code }) => code)).toEqual([1, 1, 1, 1, 0, 1]);
  expect(submitted).toMatchObject({ code: 0, stderr: expect.stringContaining('typo is stored, but has no target') });
  expect(overview.stdout).toMatch(/^typo +\(none\) +- +NoTarget/m);
  expect(typo.stdout).toBe('typo has no target: its clusterSelector (env=prdo) matches no registered cluster\n');
  expect(edited.stdout).toMatch(/^edited has no target.*\n\nedited on prod: Removed/);
  expect(namesOf(json.results)).toEqual(['edited', 'good']);
  expect(json.withoutTarget).toMatchObject(['edited', 'typo'].map((name) => ({ name, reason: 'NoTarget' })));
  expect(Object.keys(JSON.parse(good.stdout))).toEqual(['results']);
  expect(unknown).toMatchObject({ results: [], stderr: expect.stringContaining('no definition is called unknown') });

  await Promise.all([client.remove('typo'), client.remove('edited')]);
  expect(await run('status')).toMatchObject({ code: 0, stderr: '' });
});

test('status narrows to clusters and to a namespace, and neither hides a failure', async () => {
  const { client, put, namespace, selection, worker, run, runJson } = await start({
    contexts: () => ({ 'prod-1': {}, 'prod-2': {} }),
  });
  const other = await cluster.namespace();
  const labels = { test: namespace };
  const elsewhere = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: other, name: 'b', labels } };
  await Promise.all([worker(), put('a', {}, labels), cluster.apply(elsewhere)]);
  const fields = { namespace: undefined, labelFilters: [{ key: 'test', operation: 'Equal', value: namespace }] };
  await client.submit(selection('x', fields), { clusters: ['prod-1', 'prod-2', 'gone'], wait: true });

  const [wildcard, narrowed, details, misspelt] = await Promise.all([
    runJson('status', '--cluster', 'prod-*', '-n', other),
    run('status', '--namespace', namespace),
    run('status', 'x', '--cluster', 'prod-2', '-n', namespace),
    run('status', '--cluster', 'prod-1', '--cluster', 'prdo', '--cluster', 'dev-*'),
  ]);
  const found = { matches: [{ name: 'b' }], counts: { matched: 1 } };
  expect(wildcard).toMatchObject({ code: 0, results: [found, found] });
  expect(narrowed).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^x +gone +Failed +UnknownCluster +-\nx +prod-1 +Provisioned +1 /m),
  });
  expect(details.stdout).toMatch(
    /^x on prod-2: Provisioned, 1 matched in namespace .*\n.*KIND.*\n +ConfigMap +\S+ +a +\w+s\n$/,
  );
  expect(misspelt).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('called prdo or dev-*') });

  await client.addCluster('SveltosCluster:fleet/edge-1');
  await client.submit(selection('y'), { clusters: ['edge-1', 'prod-1'] });
  const list = async (...clusters: string[]) =>
    (await client.summaries(undefined, { clusters })).map(({ name, cluster }) => `${name} ${cluster.name}`);
  expect(await list('prod-1', 'edge-1', 'prod-1')).toEqual(['x prod-1', 'y edge-1', 'y prod-1']);
  expect(await list('edge-*')).toEqual(['y edge-1']);
  await expect(client.status('y', { clusters: ['prod-2'] })).rejects.toMatchObject({ reason: 'UnknownCluster' });
});

test('workers lists who is alive, and every command names a pool without a worker', async () => {
  const { client, selection, worker, run, runJson } = await start();
  expect(await runJson('workers')).toMatchObject({ code: 1, workers: [], pools: [{ name: '', workers: 0 }] });
  const lone = await worker({ pool: 'lone' });
  await client.submit(selection('unregistered'), { clusters: ['prod'] });
  expect(await run('workers')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('default pool has no worker'),
  });
  await lone.close();
  await worker({ allowWrites: true, concurrency: 3, impersonateUsers: ['team-*'] });
  const stderr = expect.stringContaining('pool edge has no worker: start one with --pool edge');
  expect(await run('cluster', 'add', 'far', '-l', 'moonsieve.dev/pool=edge')).toMatchObject({ code: 0, stderr });
  await client.submit(selection('x'), { clusters: ['far'] });

  const [workers, listed, labelled, status, misnamed] = await Promise.all([
    run('workers'),
    run('cluster', 'list'),
    run('cluster', 'label', 'far', 'env=prod', '--dry-run'),
    run('status'),
    run('worker', '--pool', 'a b'),
  ]);
  expect([workers, listed, labelled, status]).toMatchObject([{ code: 1, stderr }, { stderr }, { stderr }, { stderr }]);
  expect(workers.stdout).toMatch(
    /^\S+ +\d+\.\d+\.\d+ +\(default\) +read, write, users=team-\* +\d\/3 +0 +0 +0 +\S+Z$/m,
  );
  expect(workers.stdout).toMatch(/^edge +1 +0 \(no worker\)$/m);
  expect(listed.stdout).toMatch(/^far +edge, no worker +moonsieve/m);
  expect(misnamed).toMatchObject({ code: 2, stderr: expect.stringContaining('--pool: "a b" is not a label value') });

  await worker({ pool: 'edge' });
  expect(await runJson('workers')).toMatchObject({
    code: 0,
    stderr: '',
    workers: [{ allowWrites: true }, { pool: 'edge', allowWrites: false }],
    pools: [{ name: '' }, { name: 'edge', clusters: 1, workers: 1 }],
  });
});
