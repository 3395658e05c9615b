import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { exception } from '../support/exceptions.ts';
import { namesOf, startFleet } from '../support/fleet.ts';
import { contentOf, restore, snapshot } from '../support/snapshot.ts';
import { tempFile } from '../support/temp.ts';

const toFile = (...documents: object[]) =>
  tempFile('in.yaml', documents.map((it) => JSON.stringify(it)).join('\n---\n'));

async function startMatching() {
  const fleet = await startFleet();
  const [first] = await Promise.all([fleet.worker(), fleet.put('a'), fleet.put('b')]);
  await fleet.client.submit(fleet.selection('x', {}, { interval: '1h' }), { clusters: ['prod'], wait: true });
  const env = { MOONSIEVE_REDIS: fleet.redis.url };
  return {
    ...fleet,
    first,
    run: (...args: string[]) => cli(args, { env }),
    json: (...args: string[]) => cliJson(args, { env }),
  };
}

test('diff, submit, get, status and remove take an Exception', async () => {
  const { run, json } = await startMatching();
  const file = toFile(exception());
  expect(await json('diff', file)).toMatchObject({ code: 0, stderr: '', results: [{ removed: [{ name: 'a' }] }] });
  expect(await json('submit', file, '--wait')).toMatchObject({
    code: 0,
    stderr: 'Exception known is stored.\n',
    results: [{ name: 'x', status: 'Provisioned', excepted: [{ name: 'a' }] }],
  });
  expect(JSON.parse((await run('get', 'known', '-o', 'json')).stdout)).toEqual(exception());
  expect(await run('status', 'known')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/known +InUse +1 +Known\./),
  });
  expect(await json('remove', 'known', '--wait')).toMatchObject({ code: 0, results: [{ counts: { matched: 2 } }] });
  expect(await json('status')).not.toHaveProperty('exceptions');
});

test('status reports an Exception that covers nothing and one that has expired, and does not fail for them', async () => {
  const { run, json } = await startMatching();
  const file = toFile(exception({ policies: ['typo'] }, 'idle'), exception({ until: '2020-01-01T00:00:00Z' }, 'over'));
  const { stderr } = await run('submit', file, '--cluster', 'prod');
  expect(stderr).toContain('Exception/idle applies on every cluster');
  expect(stderr).toContain('Exception over (Expired)');
  const table = await run('status');
  expect(table).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/idle +Unused.*no stored policy is called typo\nover +Expired/),
  });
  expect(await json('status', 'x')).toMatchObject({ code: 0, exceptions: [{ name: 'over', state: 'Expired' }] });
});

test('a snapshot keeps Exceptions, the objects that they cover and the time of each match', async () => {
  const fleet = await startMatching();
  const { client, redis, first, worker, selection, feed } = fleet;
  await client.submit(exception(), { wait: true });
  const before = [await client.status(), await client.exceptions()] as const;
  const file = await snapshot(fleet);
  await first.close();
  await redis.restart();
  await restore(fleet, file);
  expect([await client.status(), await client.exceptions()]).toEqual(before);

  await worker();
  const [rerun] = await client.submit(selection('x', {}, { interval: '1h' }), { wait: true });
  expect([rerun?.matches, rerun?.excepted]).toEqual([before[0][0]?.matches, before[0][0]?.excepted]);
  expect(await feed()).toEqual([]);
});

test("a snapshot's selection has its lookups and the Exceptions beside it, but not the stored ones", async () => {
  const fleet = await startMatching();
  const { client, put, selection, namespace } = fleet;
  await Promise.all([put('c'), client.submit(exception())]);
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'b' } });
  const evaluate = `function evaluate(obj)
    return {matching = #require("moonsieve").lookup("accounts", {name = obj.metadata.name}) == 0}
  end`;
  const policy = selection('x', { evaluate }, { lookups: { accounts: { kind: 'ServiceAccount', namespace } } });
  const file = await snapshot(fleet, toFile(policy, exception({ objects: [{ name: 'c' }] })), '--cluster', 'prod');
  expect(namesOf(contentOf(file).spec.resources)).toEqual(['a']);
});

test('--cluster-selector gives a pack its clusters, and never replaces a selector', async () => {
  const { client, redis, selection } = await startFleet();
  const env = { MOONSIEVE_REDIS: redis.url };
  await Promise.all([client.addCluster('prod', { labels: { env: 'prod' } }), client.addCluster('dev')]);
  const submit = (what: string, selector: string) => cli(['submit', what, '--cluster-selector', selector], { env });
  const own = toFile(selection('x', {}, { clusterSelector: 'env=dev' }));
  expect(await submit(own, 'env=prod')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a selector of its own'),
  });
  expect(await submit('health', 'env in')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--cluster-selector'),
  });
  expect(await client.definitions()).toEqual([]);

  expect(await submit('health', 'env=prod')).toMatchObject({ code: 0 });
  const [definitions, summaries] = [await client.definitions(), await client.summaries()];
  expect(definitions.length).toBeGreaterThan(1);
  expect(summaries.map(({ cluster }) => cluster.name)).toEqual(definitions.map(() => 'prod'));
});
