import { expect, test } from 'vitest';
import { listPacks } from '../../src/files/bundled-policies.ts';
import { cli, cliJson } from '../support/cli.ts';
import { exception } from '../support/exceptions.ts';
import { startFleet } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';

const listPolicies = (...packs: string[]) =>
  [...new Set(packs.flatMap((pack) => listPacks().get(pack)?.policies ?? []))].sort();

async function startWithTwoClusters() {
  const fleet = await startFleet();
  await Promise.all(['prod', 'dev'].map((env) => fleet.client.addCluster(env, { labels: { env } })));
  const env = { MOONSIEVE_REDIS: fleet.redis.url };
  return {
    ...fleet,
    run: (...args: string[]) => cli(args, { env }),
    json: (...args: string[]) => cliJson(args, { env }),
    listRunningOn: async (cluster: string) =>
      (await fleet.client.summaries())
        .filter((it) => it.cluster.name === cluster && it.status !== 'Removing')
        .map(({ name }) => name)
        .sort(),
  };
}

test('a submit says which definitions it takes off which clusters, and only then', async () => {
  const { client, selection, run } = await startWithTwoClusters();
  const [x, y, z] = [selection('x'), selection('y'), selection('z')];
  await client.submit([selection('x', {}, { clusterSelector: 'env' }), selection('y', {}, { clusters: ['prod'] })]);
  const submit = () =>
    run(
      'submit',
      tempFile('in.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [x, y, z] })),
      '--cluster-selector',
      'env=dev',
    );
  expect(await submit()).toMatchObject({ code: 0, stderr: expect.stringContaining('takes these off prod: x, y\n') });
  expect(await submit()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('takes these off') });
});

test('status and remove take the name of a pack, unless a definition has it', async () => {
  const { client, selection, run, json } = await startWithTwoClusters();
  const [first = '', second = '', ...absent] = listPolicies('health');
  const listTargets = (results: any[]) => results.map((it) => `${it.name} ${it.cluster.name}`);
  expect(await run('remove', 'health')).toMatchObject({ code: 2, stderr: expect.stringContaining('no definition') });
  await client.submit([selection(first), selection('x')], { clusters: ['dev', 'prod'] });
  await client.submit(selection(second), { clusters: ['prod'] });
  await client.submit([exception({ policies: [second] }), exception({}, 'other')]);

  const status = await json('status', 'health');
  expect(listTargets(status.results)).toEqual([`${first} dev`, `${first} prod`, `${second} prod`]);
  expect(status).toMatchObject({ exceptions: [{ name: 'known' }] });
  expect(status.stderr).toContain(`these policies of health are not stored: ${absent.join(', ')}`);
  expect(listTargets((await json('status', 'health', '--cluster', 'dev')).results)).toEqual([`${first} dev`]);
  expect(await run('remove', 'health', '--cluster', 'typo')).toMatchObject({ code: 2 });
  expect(listTargets((await json('remove', 'health', '--cluster', 'dev')).results)).toEqual([`${first} dev`]);

  await client.submit(exception({}, 'health'));
  expect(await json('remove', 'health')).toMatchObject({ code: 0, results: [{ name: 'x' }, { name: 'x' }] });
  const listRemoved = async () => (await client.definitions()).filter((it) => it.removed).map((it) => it.name);
  expect(await listRemoved()).toEqual([]);
  expect(await run('remove', 'health')).toMatchObject({ code: 0 });
  expect((await listRemoved()).sort()).toEqual([first, second]);
});

test('a submit of one pack takes no policy away from another, unless that policy or that pack is named', async () => {
  const { run, listRunningOn } = await startWithTwoClusters();
  await run('submit', 'recommended', '--cluster-selector', 'env=prod');
  const refusal = { code: 2, stderr: expect.stringMatching(/recommended would lose.*pending-pods.*clusters: prod\n/s) };
  for (const flags of [
    ['--cluster-selector', 'env=dev'],
    ['--cluster', 'dev'],
    ['--cluster', 'dev', '--dry-run'],
  ]) {
    expect(await run('submit', 'health', ...flags), flags.join(' ')).toMatchObject(refusal);
  }
  expect([await listRunningOn('prod'), await listRunningOn('dev')]).toEqual([listPolicies('recommended'), []]);

  expect(await run('submit', 'health', '--cluster-selector', 'env in (dev,prod)')).toMatchObject({ code: 0 });
  expect(await listRunningOn('prod')).toEqual(listPolicies('recommended', 'health'));
  // No other pack runs on dev, so health may leave it again.
  expect(await run('submit', 'health', '--cluster-selector', 'env=prod')).toMatchObject({ code: 0 });
  expect(await run('submit', 'health', 'recommended', '--cluster-selector', 'env=dev')).toMatchObject({ code: 0 });
  expect(await listRunningOn('prod')).toEqual([]);
  expect(await run('submit', 'pending-pods', '--cluster-selector', 'env=prod')).toMatchObject({ code: 0 });
  expect(await listRunningOn('prod')).toEqual(['pending-pods']);
});

test('the removal of a pack leaves a policy on the clusters where another pack runs', async () => {
  const { run, listRunningOn } = await startWithTwoClusters();
  await run('submit', 'recommended', '--cluster', 'prod');
  for (const flags of [[], ['--cluster', 'dev', '--cluster', 'prod']]) {
    await run('submit', 'health', '--cluster', 'dev', '--cluster', 'prod');
    const stderr = expect.stringMatching(/also run as part of recommended: .*pending-pods/);
    expect(await run('remove', 'health', ...flags)).toMatchObject({ code: 0, stderr });
    expect([await listRunningOn('prod'), await listRunningOn('dev')]).toEqual([listPolicies('recommended'), []]);
  }
  expect(await run('remove', 'recommended')).toMatchObject({ code: 0 });
  expect(await listRunningOn('prod')).toEqual([]);
});

test('a pack that another includes is removed with that one, and not by itself', async () => {
  const { run, listRunningOn } = await startWithTwoClusters();
  await run('submit', 'pod-security-restricted', '--cluster', 'prod');
  const stderr = expect.stringMatching(/nothing was removed.*part of pod-security-restricted/);
  expect(await run('remove', 'pod-security-baseline')).toMatchObject({ code: 2, stderr });
  expect(await listRunningOn('prod')).toEqual(listPolicies('pod-security-restricted'));
  expect(await run('remove', 'pod-security-restricted')).toMatchObject({ code: 0 });
  expect(await listRunningOn('prod')).toEqual([]);
});
