import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { lacksAlertmanager, startAlertmanager, startReceiver, writeReceivers } from '../../support/receivers.ts';
import { FAR_OFF, OLD, startSchedules } from '../../support/schedules.ts';

const LIMITED = { blastRadiusLimit: { maxCount: 1 } };

async function start() {
  const fleet = await startSchedules(false);
  await Promise.all([fleet.put('a', OLD), fleet.put('b', OLD)]);
  return {
    ...fleet,
    /** Starts a worker, and waits until its receivers have their places in the feed. */
    notify: async (...receivers: object[]) => {
      await fleet.worker({ allowWrites: true, notify: writeReceivers(...receivers) });
      const raw = fleet.openRedis();
      await eventually(async () => (await raw.hlen('{moonsieve}:store:receivers')) === receivers.length);
    },
  };
}

test('Slack and webhooks hear once of each run that was refused or wrote, within their namespaces', async () => {
  const { notify, run, deleting, awaitRuns, awaitWrite, drop, history, namespace } = await start();
  const [slack, own, other] = await Promise.all([startReceiver(), startReceiver(), startReceiver()]);
  await notify(
    { name: 'slack', type: 'slack', url: slack.url },
    { name: 'own', type: 'webhook', url: own.url, match: { namespaces: [namespace] } },
    { name: 'other', type: 'webhook', url: other.url, match: { namespaces: ['other'] } },
  );
  await run(deleting(LIMITED));
  await awaitRuns(3);
  await drop('b');
  const wrote = await awaitWrite('a');
  const refused = (await history()).flatMap(({ id, outcome }) => (outcome === 'Failed' ? id : [])).reverse();

  const listRuns = (receiver: typeof own) => receiver.events().flatMap(({ run }) => run ?? []);
  await eventually(() => expect(listRuns(own)).toEqual([...refused, wrote.id]));
  expect(own.events().at(-1)?.action?.items).toMatchObject([{ name: 'a', outcome: 'Succeeded' }]);
  await eventually(() => other.events().some(({ type }) => type === 'Recovered'));
  expect(listRuns(other)).toEqual(refused);
  expect(JSON.stringify(other.events())).not.toContain('blastRadiusLimit');

  const readMessages = () => slack.accepted().map(({ text }) => text);
  await eventually(() => expect(readMessages().join()).toContain('`Action/x on prod`: 1 deleted'));
  const counts = slack.accepted().map(({ body }) => Number(/(\d+) refused Action run/.exec(body.text)?.[1] ?? 0));
  expect(counts.reduce((sum, count) => sum + count)).toBe(refused.length);
  for (const [index, message] of readMessages().entries()) {
    if (counts[index]) expect(message).not.toContain('Its last run failed');
  }
});

test('Slack hears of a selection that fails between runs', async () => {
  const { notify, run, matching } = await start();
  const slack = await startReceiver();
  await notify({ name: 'slack', type: 'slack', url: slack.url });
  await run(matching('Delete', { schedule: FAR_OFF }, { evaluate: 'function evaluate() error("boom") end' }));
  await eventually(() => slack.accepted().length > 0);
  const [{ body, text }] = slack.accepted();
  expect(body.text).toBe('moonsieve: 1 failed Action');
  expect(text).toContain('Its selection fails, so no run can write');
});

test.skipIf(lacksAlertmanager)(
  'a refused run fires one alert until a run succeeds, and what waits fires none',
  async () => {
    const { notify, run, deleting, drop } = await start();
    const alertmanager = await startAlertmanager((await startReceiver()).url);
    await notify({ name: 'alerts', type: 'alertmanager', url: alertmanager.url });
    await run(deleting(LIMITED));
    const alert = {
      labels: { alertname: 'MoonsievePolicyFailed', policy: 'Action/x' },
      annotations: { message: expect.stringContaining('Its last run failed with LimitExceeded') },
    };
    await eventually(async () => expect(await alertmanager.alerts()).toMatchObject([alert]));
    await drop('b');
    await eventually(async () => expect(await alertmanager.alerts()).toEqual([]));
  },
);
