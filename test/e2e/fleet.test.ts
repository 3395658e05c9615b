import { expect, test } from 'vitest';
import { cli, cliJson, startCli } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { namesOf, startFleet, stateIs } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';

const fileOf = (...documents: object[]) =>
  tempFile('policy.yaml', documents.map((it) => JSON.stringify(it)).join('\n---\n'));

test('files, a live run and two workers give the same hashes and matches', async () => {
  const { put, selection, workerProcess, redis, kubeconfig, namespace } = await startFleet();
  const labelled = { a: { tier: '' }, b: { tier: 'x' }, c: undefined };
  await Promise.all([
    workerProcess(),
    workerProcess(),
    ...Object.entries(labelled).map(([name, labels]) => put(name, { state: name === 'b' ? 'off' : 'on' }, labels)),
  ]);
  const filter = (operation: string) => ({
    labelFilters: [{ key: 'tier', operation, ...(!operation.includes('Ha') && { value: 'x' }) }],
  });
  const says = (message: string) => ({
    evaluate: `function evaluate(it) return {matching = true, message = ${message}} end`,
  });
  const policy = fileOf(
    ...['Equal', 'Different', 'Has', 'DoesNotHave'].map((operation) => selection(operation, filter(operation))),
    selection('script', { evaluate: stateIs('on') }, { collectResources: true }),
    selection('helper', says('base64Decode("b2s=")')),
    selection('time', says('it.metadata.creationTimestamp')),
  );
  const dump = await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`);

  const runs = await Promise.all([
    cliJson(['select', policy, '--from', '-'], { stdin: JSON.stringify(dump) }),
    cliJson(['select', policy, '--kubeconfig', kubeconfig]),
    cliJson(['submit', policy, '--redis', redis.url, '--cluster', 'prod', '--wait']),
  ]);
  for (const match of runs[0].results.flatMap(({ matches }: { matches: [] }) => matches)) {
    expect(match.source).toEqual({ file: 'stdin', line: 1 });
    delete match.source;
  }
  for (const match of runs[2].results.flatMap(({ matches }: { matches: [] }) => matches)) {
    expect(match.since).toEqual(expect.any(String));
    delete match.since;
  }
  const [files, ...others] = runs.map(({ results }) =>
    results.map((result: object) => ({ ...result, cluster: undefined, lastSuccessTime: undefined })),
  );
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(others).toEqual([files, files]);
  expect(files.map(({ matches }: any) => namesOf(matches)?.join(''))).toEqual([
    'b',
    'ac',
    'ab',
    'c',
    'ac',
    'abc',
    'abc',
  ]);
  expect(files.slice(-2).map(({ matches }: any) => matches[0].message)).toEqual([
    'ok',
    dump.items[0].metadata.creationTimestamp,
  ]);
});

test('a fleet is run from the command line', async () => {
  const { put, selection, workerProcess, redis, proxy } = await startFleet({
    contexts: (server) => ({ eu: {}, us: { server }, asia: { server } }),
  });
  await Promise.all([workerProcess(), put('a', { state: 'on', note: 'first' }), put('b', { state: 'off' })]);
  const options = { env: { MOONSIEVE_REDIS: redis.url } };
  const run = (...args: string[]) => cli(args, options);
  const policy = (state: string) =>
    fileOf(selection('x', { evaluate: stateIs(state) }, { clusterSelector: 'env=prod' }));

  await run('cluster', 'add', 'eu', 'us', 'asia', '--label', 'env=prod');
  expect((await run('cluster', 'list')).stdout).toMatch(/^asia +env=prod\neu +env=prod\nus +env=prod$/m);
  const following = startCli(['events', '--follow', '-o', 'json'], options);
  const submitted = await run('submit', policy('on'), '--wait');
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringContaining('x on eu: Provisioned, 1 of 2 matched') });
  expect(submitted.stdout).toMatch(/ConfigMap +\S+ +a +\w+s +first/);
  await eventually(() => following.output.stdout.split('\n').length === 4);
  const events = following.output.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events[0]).toMatchObject({ type: 'Changed', name: 'x', added: [{ name: 'a' }], removed: [] });
  expect((await run('events', '--since', events[1].cursor)).stdout).toMatch(
    /^\S+ +\S+ +Changed .*1 added.*\n +\+ +ConfigMap.*\n$/,
  );

  expect((await run('diff', policy('off'))).stdout).toMatch(
    /x on eu: 1 added, 1 removed.*\n +\+ .* b\n +- .* a +first/,
  );

  proxy.on('/configmaps', { status: 403 });
  expect(await run('submit', policy('on'), '--wait')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('STALE'),
  });
  const status = await run('status');
  expect(status.code).toBe(1);
  expect(status.stdout).toMatch(/^x +us +Failed +Forbidden +1 \(stale\)/m);
  expect(status.stdout).toContain('Forbidden: 2 results\n  clusters: asia, us');

  expect(await run('cluster', 'remove', 'asia')).toMatchObject({ code: 0 });
  const removed = await cliJson(['remove', 'x', '--wait'], options);
  expect(removed).toMatchObject({ code: 0, results: [{ status: 'Removed' }, { status: 'Removed' }] });
});

test('submit stores nothing from input with a fault, and misuse exits 2', async () => {
  const { client, selection, redis } = await startFleet();
  const run = (...args: string[]) => cli([...args, '--redis', redis.url]);
  const broken = selection('broken', { evaluate: 'function evaluate(' });
  const runs = await Promise.all([
    run('submit', fileOf(selection('good'), broken), '--cluster', 'prod'),
    run('submit', fileOf(selection('good'))),
    run('remove', 'unknown'),
    run('events', '--since', '1-1'),
    run('cluster', 'add', 'prod', 'env=prod'),
    run('cluster', 'add', 'prod', '--label', 'env=a b'),
  ]);
  const said = [
    /policy\.yaml:3: /,
    /no target/,
    /no definition is called unknown/,
    /too old/,
    /--label env=prod/,
    /not a label value/,
  ];
  expect(runs).toEqual(said.map((pattern) => ({ code: 2, stdout: '', stderr: expect.stringMatching(pattern) })));
  expect([await client.status(), await client.listClusters()]).toEqual([[], []]);
});

test('a live select reports an unknown cluster, and goes on with the others', async () => {
  const { put, selection, kubeconfig } = await startFleet();
  await put('a');
  const args = ['select', fileOf(selection('x')), '--cluster', 'prdo', '--cluster', 'prod'];
  expect(await cliJson(args, { env: { KUBECONFIG: kubeconfig } })).toMatchObject({
    code: 1,
    results: [
      { reason: 'UnknownCluster', failureMessage: expect.stringContaining('prdo') },
      { matches: [{ name: 'a' }] },
    ],
  });
});
