import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { startFleet } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';

/** Returns a function that runs the CLI through a relay to Redis, and tells how many bytes Redis sent it. */
async function startMeter(redisPort: number) {
  let bytes = 0;
  const server = createServer((socket) => {
    const redis = connect(redisPort, '127.0.0.1');
    redis.on('data', (chunk) => (bytes += chunk.length)).on('error', () => socket.destroy());
    socket.on('error', () => redis.destroy());
    socket.pipe(redis).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `redis://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return async (...args: string[]) => {
    bytes = 0;
    return { ...(await cli([...args, '--redis', url])), bytes };
  };
}

const fileOf = (document: object) => tempFile('policy.yaml', JSON.stringify(document));

const syncSet = (name: string, namespace: string, spec: object = {}) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'SyncSet',
  metadata: { name },
  spec: {
    clusters: ['prod'],
    resources: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace } }],
    ...spec,
  },
});

test('the tables of status, submit and remove read no more from Redis for 5,000 matches than for 10', async () => {
  const measure = async (count: number) => {
    const { client, redis, selection, worker } = await startFleet();
    const aggregatedSelection = `function evaluate()
      local all = {}
      for i = 1, ${count} do all[i] = {apiVersion = "v1", kind = "Report", metadata = {name = tostring(i * 7919 % 100003)}} end
      return {resources = all}
    end`;
    const policy = selection('reports', {}, { aggregatedSelection, clusters: ['prod'] });
    const running = await worker();
    await client.submit(policy, { wait: true });
    await running.close();
    const run = await startMeter(redis.port);
    const whole = await run('status', '-o', 'json');
    expect(JSON.parse(whole.stdout).results[0].matches).toHaveLength(count);
    const tables = [await run('status'), await run('submit', fileOf(policy)), await run('remove', 'reports')];
    for (const { stdout } of tables) expect(stdout).toMatch(new RegExp(`^reports +prod +\\w+ +${count}\\b`, 'm'));
    return { whole: whole.bytes, tables: tables.map(({ bytes }) => bytes) };
  };
  const [few, many] = [await measure(10), await measure(5000)];
  expect(many.whole - few.whole).toBeGreaterThan(10_000);
  // The counts have more digits, and so do the statistics in Redis' answer to INFO.
  for (const [index, bytes] of many.tables.entries()) expect(bytes - (few.tables[index] as number)).toBeLessThan(500);
});

test('a SyncSet shows matches only if it has a `when`, and one whose script failed shows its unconfirmed matches', async () => {
  const { namespace, put, redis, selector, worker } = await startFleet();
  await Promise.all([worker({ allowWrites: true }), put('a'), put('b')]);
  const flags = ['--redis', redis.url];
  const submit = (name: string, gate?: object) => {
    const spec = gate && { when: { resourceSelectors: [selector(gate)] } };
    return cli(['submit', fileOf(syncSet(name, namespace, spec)), '--wait', ...flags]);
  };

  expect((await submit('always')).stdout).toContain('Provisioned, 1 of 1 object');
  expect((await submit('never', { name: 'none' })).stdout).toContain('Provisioned, spec.when matches nothing');
  expect((await cli(['status', ...flags])).stdout).toMatch(/always .* 1 of 1 object.*\n.*never .* matches nothing/);
  const { results } = await cliJson(['status', ...flags]);
  expect(results.map(({ matches }: { matches?: [] }) => matches)).toEqual([undefined, []]);

  const evaluate = 'function evaluate() assert(obj.metadata.name ~= "b") return {matching = true} end';
  const failed = await submit('broken', { evaluate });
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(/Unconfirmed, since the run failed.*\n.*KIND.*\n +ConfigMap +\S+ +a\n/);
});

test('diff and a dry run name a script after its file, as submit does', async () => {
  const { redis, worker } = await startFleet();
  await worker();
  const script = tempFile('never.lua', 'function evaluate() return {matching = false} end');
  const flags = [script, '--kind', 'v1/Namespace', '--cluster', 'prod', '--redis', redis.url];
  const runs = await Promise.all([cliJson(['diff', ...flags]), cliJson(['submit', ...flags, '--dry-run'])]);
  expect(runs.map(({ results }) => results)).toMatchObject([[{ name: 'never' }], [{ name: 'never' }]]);
});
