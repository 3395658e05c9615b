import { expect, test } from 'vitest';
import { startActions } from '../support/actions.ts';
import { cli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { tempFile } from '../support/temp.ts';
import { cleaner } from '../support/writes.ts';

async function start() {
  const fleet = await startActions();
  await Promise.all([fleet.put('a'), fleet.put('b')]);
  const moonsieve = (...args: string[]) => cli([...args, '--redis', fleet.redis.url]);
  const submit = (document: object, ...flags: string[]) =>
    moonsieve('submit', tempFile('definition.json', JSON.stringify(document)), '--cluster', 'prod', ...flags);
  return { ...fleet, moonsieve, submit };
}

test('an Action that ran before says when, that nothing was sent, and how to run it again', async () => {
  const { submit, matching, client, moonsieve } = await start();
  const first = await submit(matching('Delete'), '--wait');
  const [{ lastSuccessTime } = { lastSuccessTime: '' }] = await client.status('x');
  expect(first.stdout).toContain(`ActionDone: 2 Succeeded, at ${lastSuccessTime}\n`);
  expect(first.stdout).not.toContain('nothing was sent');
  const repeat = new RegExp(
    `nothing was sent, because it already ran on this cluster at ${lastSuccessTime}.*remove Action/x --forget`,
  );
  for (const flags of [[], ['--wait'], ['--dry-run'], ['--wait', '-o', 'json']]) {
    expect((await submit(matching('Delete'), ...flags)).stdout, flags.join(' ')).toMatch(repeat);
  }
  await moonsieve('remove', 'x', '--wait');
  expect((await submit(matching('Delete'), '--wait')).stdout).toMatch(repeat);
});

test('the feed says what an Action wrote, and says so once', async () => {
  const { submit, matching, named, moonsieve, namespace, feed } = await start();
  await submit({ ...named('Patch', { patch: 'data: {key: value}' }), metadata: { name: 'patch' } }, '--wait');
  await submit(matching('Delete'), '--wait');
  await moonsieve('remove', 'x', '--wait');
  await submit(matching('Delete'), '--wait');
  const lines = (await moonsieve('events')).stdout.replace(/^\d\S+ +\S+ +/gm, '').replace(/ +/g, ' ');
  const [patched, deleted] = await feed();
  expect(lines.split('\n')).toEqual([
    `Changed Action/patch on prod: 1 patched, in run ${patched?.run}`,
    ` ConfigMap ${namespace} a Succeeded`,
    `Changed Action/x on prod: 2 deleted, in run ${deleted?.run}`,
    ` ConfigMap ${namespace} a Succeeded`,
    ` ConfigMap ${namespace} b Succeeded`,
    'Removed Action/x on prod',
    expect.stringContaining('Changed Action/x on prod: nothing was sent'),
    '',
  ]);
  expect(deleted?.action).toMatchObject({ actionType: 'Delete', items: [{ name: 'a' }, { name: 'b' }] });
});

test('--as-action needs a Cleaner, and --once or --scheduled', async () => {
  const { submit, selection, selector, client, names } = await start();
  const weekly = cleaner({ schedule: '0 3 * * 0', resourcePolicySet: { resourceSelectors: [selector()] } });
  const refusals: [object, string[], RegExp][] = [
    [weekly, ['--as-action'], /add --scheduled.*or --once/],
    [
      cleaner({ resourcePolicySet: { resourceSelectors: [selector()] } }),
      ['--as-action', '--scheduled'],
      /spec.schedule: is required/,
    ],
    [weekly, ['--once'], /needs --as-action/],
    [selection('x'), ['--as-action', '--once'], /is not a Cleaner/],
  ];
  for (const [document, flags, refusal] of refusals) {
    expect(await submit(document, ...flags)).toMatchObject({ code: 2, stderr: expect.stringMatching(refusal) });
  }
  const options = { clusters: ['prod'], asAction: true, wait: true };
  await expect(client.submit(weekly, options)).rejects.toThrow(/spec.schedule: would be ignored.*once: true/);
  await expect(client.submit(selection('x'), options)).rejects.toThrow(/is not a Cleaner/);
  await expect(client.submit(weekly, { ...options, once: true, scheduled: true })).rejects.toThrow(/options.scheduled/);
  await expect(client.submit(weekly, { clusters: ['prod'], scheduled: true })).rejects.toThrow(/needs asAction/);
  expect([await client.status(), await names()]).toEqual([[], ['a', 'b']]);
  await client.submit(weekly, { ...options, once: true });
  expect(await names()).toEqual([]);
});

test('a Cleaner runs on its schedule, and its submit says that it writes nothing now and notifies nobody itself', async () => {
  const { submit, selector, client, names } = await start();
  const spec = {
    occurrenceThreshold: 2,
    notifications: [{ name: 'team', type: 'Slack' }],
    resourcePolicySet: { resourceSelectors: [selector()] },
  };
  const { code, stderr } = await submit(cleaner({ ...spec, schedule: '@every 500h' }), '--as-action', '--scheduled');
  expect(code).toBe(0);
  expect(stderr).toMatch(/Cleaner "x": its notifications are not sent.*worker --notify/);
  expect(stderr).toMatch(/nothing is written now.*moonsieve status Action\/x/);

  const warnings: string[] = [];
  const options = { asAction: true, scheduled: true, onWarning: (message: string) => warnings.push(message) };
  await client.submit(cleaner({ ...spec, schedule: '@every 1s' }), options);
  expect(warnings).toEqual([expect.stringContaining('worker --notify')]);
  const runs = await eventually(async () => {
    const history = (await client.history('x')).reverse();
    expect(history.some(({ items, outcome }) => items.length > 0 && outcome === 'Succeeded')).toBe(true);
    return history;
  });
  expect(runs.findIndex(({ items }) => items.length > 0)).toBeGreaterThan(0);
  expect(await names()).toEqual([]);
});
