import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { controllerTests } from '../../support/controller.ts';

const setUp = controllerTests();

/** The Redis command with which the store reads pages of matches. */
const READ_MATCHES = 'zrangebylex';

const buildScript = (count: number) => `
  function evaluate()
    local found = {}
    for i = 1, ${count} do
      found[i] = {resource = {apiVersion = "v1", kind = "ConfigMap", metadata = {name = "match-" .. i}}}
    end
    return {resources = found}
  end`;

/** Returns the commands that Redis has run since its statistics were reset. */
async function listCommands(redis: Redis): Promise<string[]> {
  return Array.from((await redis.info('commandstats')).matchAll(/^cmdstat_(\w+)/gm), ([, name = '']) => name);
}

test('a controller counts matches without reading them', async () => {
  const { controller, worker, resource, statusWhen, selector, put, revisited, redis, client, name } = await setUp();
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  await put('a');
  const running = await worker();
  const first = controller();
  const spec = { clusters: ['prod'], resourceSelectors: [selector()], aggregatedSelection: buildScript(5000) };
  const object = await resource('Selection', spec);
  await statusWhen(object, 'Provisioned', { matched: 5000 });
  await Promise.all([running.close(), first.close()]);

  // A new controller submits the resource again, and then only resyncs it.
  await admin.config('RESETSTAT');
  controller();
  await revisited();
  await statusWhen(object, 'Provisioned', { matched: 5000 });
  expect(await listCommands(admin)).not.toContain(READ_MATCHES);
  await client.status(name);
  expect(await listCommands(admin)).toContain(READ_MATCHES);
});
