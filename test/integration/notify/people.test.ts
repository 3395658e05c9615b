import { describe, expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { lacksAlertmanager, startAlertmanager, startReceiver, writeReceivers } from '../../support/receivers.ts';

/** A fleet with the watched policy `x`, which matches every Pod of the test's namespace. */
async function setUp() {
  const [fleet, receiver] = await Promise.all([startFleet(), startReceiver()]);
  const { namespace, client, selection, resultWhen } = fleet;
  const toPod = (name: string) => {
    // A name such as `web-v1-a` is that of a Pod of the Deployment `web`.
    const [, replicaSet, hash] = /^(\w+-(v\d))-/.exec(name) ?? [];
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: replicaSet, uid: replicaSet, controller: true };
    const ownership = hash && { labels: { 'pod-template-hash': hash }, ownerReferences: [owner] };
    const spec = { containers: [{ name: 'app', image: 'app' }] };
    return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace, ...ownership }, spec };
  };
  const waitForPod = (name: string, isThere: boolean) =>
    resultWhen('x', ({ matches }) => namesOf(matches)?.includes(name) === isThere);
  const submit = (
    evaluate = 'function evaluate() return {matching = true, message = "runs as root"} end',
    spec = {},
  ) => {
    const fields = { watch: true, interval: '24h', severity: 'high', remediation: 'Set runAsNonRoot.', ...spec };
    return client.submit(selection('x', { kind: 'Pod', evaluate }, fields), { clusters: ['prod'], wait: true });
  };
  return {
    ...fleet,
    receiver,
    submit,
    breakPolicy: () => submit('function evaluate() error("boom") end'),
    createPods: (...names: string[]) => Promise.all(names.map((name) => cluster.apply(toPod(name)))),
    addPod: (name: string) => cluster.apply(toPod(name)).then(() => waitForPod(name, true)),
    removePod: (name: string) => cluster.delete(toPod(name)).then(() => waitForPod(name, false)),
  };
}

describe('Slack', () => {
  async function setUpSlack(fields: object = {}) {
    const fleet = await setUp();
    const { receiver } = fleet;
    let read = 0;
    /** Waits for the next message, and returns its headline and its sections. */
    const nextMessage = async () => {
      await eventually(() => receiver.accepted().length > read);
      const { text, blocks } = receiver.accepted()[read++].body;
      return {
        text,
        details: blocks
          .slice(1, -1)
          .map((block) => block.text.text)
          .join('\n'),
      };
    };
    /** Waits first for a try to fail, since one that is under way may have read the results before their last change. */
    const restartSlack = async (logs: Record<string, any>[]) => {
      const countFailures = () => logs.filter(({ failures }) => failures).length;
      const before = countFailures();
      await eventually(() => countFailures() > before);
      await receiver.start();
    };
    return {
      ...fleet,
      nextMessage,
      restartSlack,
      notify: writeReceivers({ name: 'team', type: 'slack', url: receiver.url, ...fields }),
    };
  }

  test('a first answer is one summary, and rollouts are no news', async () => {
    const fleet = await setUpSlack({ resolveWait: '1h' });
    const { worker, notify, createPods, submit, addPod, removePod, nextMessage, namespace, receiver } = fleet;
    await Promise.all([worker({ notify }), worker({ notify }), createPods('web-v1-a', 'web-v1-b', 'db-v1-a', 'solo')]);
    await submit();
    expect(await nextMessage()).toEqual({
      text: 'moonsieve: 3 existing findings',
      details: '*Existing findings*, seen for the first time\n```x (high): 3 findings on prod```',
    });

    // `web` is replaced Pod by Pod. `db` has no Pod at all while one message is sent.
    await addPod('web-v2-a');
    for (const name of ['web-v1-a', 'web-v1-b', 'db-v1-a', 'solo']) await removePod(name);
    expect(await nextMessage()).toEqual({
      text: 'moonsieve: 1 finding no longer matching',
      details: `*No longer matching*\n\`\`\`x on prod: Pod ${namespace}/solo\`\`\``,
    });
    await addPod('db-v2-a');
    await addPod('shop-v1-a');
    expect(await nextMessage()).toEqual({
      text: 'moonsieve: 1 new finding',
      details: `*1 new finding* of \`x\` (high)\nRemedy: \`Set runAsNonRoot.\`\n\`\`\`prod: Deployment ${namespace}/shop: runs as root\`\`\``,
    });
    const times = receiver.requests.map(({ time }) => time);
    expect(Math.min(...times.slice(1).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(1000);
  });

  test('a workload that stays away is told after resolveWait, and an excepted object is not called mended', async () => {
    const { worker, notify, createPods, submit, removePod, nextMessage, client } = await setUpSlack({
      resolveWait: '2s',
    });
    await Promise.all([worker({ notify }), createPods('web-v1-a', 'solo')]);
    await submit();
    await nextMessage();
    await removePod('web-v1-a');
    expect((await nextMessage()).details).toMatch(/No longer matching.*Deployment \S+\/web```$/s);
    const spec = { policies: ['x'], objects: [{ name: 'solo' }], reason: 'Known.' };
    await client.submit({ apiVersion: 'moonsieve.dev/v1', kind: 'Exception', metadata: { name: 'known' }, spec });
    expect((await nextMessage()).details).toContain('/solo, which the Exception known now covers');
  });

  test('a failure is told as one, and neither it nor a removal reads as mended findings', async () => {
    const { worker, notify, createPods, submit, breakPolicy, nextMessage, client } = await setUpSlack();
    await Promise.all([worker({ notify }), createPods('solo')]);
    await submit();
    await nextMessage();
    await breakPolicy();
    expect(await nextMessage()).toEqual({
      text: 'moonsieve: 1 failed check',
      details: expect.stringMatching(/Failed: 1 check.*LuaError.*boom.*x on prod/s),
    });
    await submit();
    expect((await nextMessage()).text).toBe('moonsieve: 1 check working again');
    await client.remove('x');
    expect((await nextMessage()).text).toBe('moonsieve: 1 check no longer reported');
  });

  test('what came and went while Slack was down is told when it is back', async () => {
    const { worker, notify, createPods, submit, addPod, removePod, nextMessage, receiver, restartSlack } =
      await setUpSlack();
    receiver.stop();
    const [{ logs }] = await Promise.all([worker({ notify }), createPods('old')]);
    await submit();
    await addPod('brief');
    await addPod('lasting');
    await removePod('brief');
    await restartSlack(logs);
    const { text, details } = await nextMessage();
    expect(text).toBe('moonsieve: 2 new findings, 1 existing finding, 1 finding no longer matching');
    expect(details).toMatch(/lasting.*brief.*No longer matching.*brief/s);
  });

  test('of a health policy, only an object that is not Healthy is news', async () => {
    const { worker, notify, client, selection, put, nextMessage, receiver, resultWhen, restartSlack } =
      await setUpSlack();
    const [{ logs }] = await Promise.all([
      worker({ notify }),
      put('sick', { status: 'Degraded' }),
      put('well', { status: 'Healthy' }),
    ]);
    const health = 'return {status = obj.data.status}';
    await client.submit(selection('x', { health }, { watch: true }), { clusters: ['prod'] });
    expect((await nextMessage()).text).toBe('moonsieve: 1 existing finding');
    await put('well', { status: 'Degraded' });
    expect((await nextMessage()).details).toMatch(/1 new finding.*\/well/s);

    await put('brief', { status: 'Healthy' });
    receiver.stop();
    for (const status of ['Degraded', 'Healthy']) {
      await put('brief', { status });
      await resultWhen('x', ({ matches }) => matches?.[0].health === status && matches[0].name === 'brief');
    }
    await restartSlack(logs);
    expect((await nextMessage()).details).toMatch(/1 new finding.*\/brief.*No longer matching.*\/brief/s);
  });

  test('an edit of the policy is named as the cause, and lost events are told', async () => {
    const { worker, notify, createPods, submit, nextMessage, openRedis } = await setUpSlack({ resolveWait: '1h' });
    await Promise.all([worker({ notify }), createPods('web-v1-a')]);
    await submit();
    await nextMessage();
    await submit('function evaluate() return {matching = false} end');
    expect((await nextMessage()).details).toContain('/web, since the policy was edited');
    await openRedis().xadd('{moonsieve}:store:feed', '*', 'event', 'damaged');
    expect((await nextMessage()).text).toBe('moonsieve: some changes were lost');
  });

  test('a new receiver gets one summary of a running fleet, and hears of an overdue result and of an Action', async () => {
    const { worker, notify, createPods, submit, nextMessage, client, selector, resultWhen } = await setUpSlack();
    const [runner] = await Promise.all([worker(), createPods('a', 'b')]);
    await submit();
    await runner.close();
    await resultWhen('x', ({ overdue }) => overdue === true);
    await worker({ notify, pool: 'elsewhere' });
    expect((await nextMessage()).text).toBe('moonsieve: 2 existing findings');
    expect((await nextMessage()).text).toBe('moonsieve: 1 overdue check');

    await worker({ allowWrites: true });
    const spec = { actionType: 'Delete', resourceSelectors: [selector({ kind: 'Pod', name: 'a' })] };
    const action = { apiVersion: 'moonsieve.dev/v1', kind: 'Action', metadata: { name: 'purge' }, spec };
    await client.submit(action, { clusters: ['prod'], wait: true });
    await eventually(async () => expect((await nextMessage()).details).toContain('`Action/purge on prod`: 1 deleted'));
  });
});

describe.skipIf(lacksAlertmanager)('Alertmanager', () => {
  async function setUpAlertmanager(fields: object = {}) {
    const fleet = await setUp();
    const alertmanager = await startAlertmanager(fleet.receiver.url);
    const notify = writeReceivers({ name: 'alerts', type: 'alertmanager', url: alertmanager.url, ...fields });
    const expectFiring = (...names: string[]) =>
      eventually(async () => {
        const alerts = await alertmanager.alerts();
        expect(alerts.map(({ labels }) => labels.name ?? labels.alertname).sort()).toEqual(names);
        return alerts;
      }, 150_000);
    /** The names of the alerts that Alertmanager has passed on as resolved. */
    const listResolved = () =>
      fleet.receiver.requests
        .flatMap(({ body }) => body.alerts)
        .flatMap(({ status, labels }) => (status === 'resolved' ? (labels.name ?? labels.alertname) : []));
    return { ...fleet, alertmanager, notify, expectFiring, listResolved };
  }

  test('an alert fires, stays through a rollout and a failure, and resolves', async () => {
    const fleet = await setUpAlertmanager({ resolveWait: '2s' });
    const { worker, notify, createPods, submit, breakPolicy, addPod, removePod, expectFiring, listResolved } = fleet;
    await Promise.all([worker({ notify }), createPods('web-v1-a', 'web-v1-b', 'solo')]);
    await submit();
    const web = (await expectFiring('solo', 'web')).find(({ labels }) => labels.name === 'web')!;
    const { namespace } = fleet;
    expect(web).toMatchObject({
      labels: { alertname: 'x', policy: 'x', cluster: 'prod', severity: 'high', kind: 'Deployment', namespace },
      annotations: {
        summary: `Deployment ${namespace}/web on prod matches x`,
        message: 'runs as root',
        matches: '2',
        remediation: 'Set runAsNonRoot.',
      },
    });

    await addPod('web-v2-a');
    for (const name of ['web-v1-a', 'web-v1-b']) await removePod(name);
    await breakPolicy();
    const stale = await expectFiring('MoonsievePolicyFailed', 'solo', 'web');
    expect(stale.find(({ labels }) => labels.name === 'web')).toMatchObject({
      startsAt: web.startsAt,
      annotations: { answer: expect.stringContaining('earlier run') },
    });
    for (const { startsAt } of stale) expect(Date.parse(startsAt)).toBeLessThanOrEqual(Date.now());
    await eventually(() => fleet.receiver.requests.some(({ text }) => text.includes('MoonsievePolicyFailed')));
    expect(listResolved()).toEqual([]);

    await submit();
    await expectFiring('solo', 'web');
    await removePod('solo');
    await expectFiring('web');
    await removePod('web-v2-a');
    await expectFiring();
    await eventually(() => expect(new Set(listResolved())).toEqual(new Set(['MoonsievePolicyFailed', 'solo', 'web'])));
    expect(fleet.receiver.requests.at(-1)?.body.alerts).toMatchObject([
      { status: 'resolved', annotations: { message: 'runs as root', remediation: 'Set runAsNonRoot.' } },
    ]);
  });

  test('alerts are repeated without any change, so a restarted Alertmanager gets them again', async () => {
    const { worker, notify, createPods, submit, alertmanager, expectFiring } = await setUpAlertmanager();
    await Promise.all([worker({ notify }), createPods('solo')]);
    await submit();
    await expectFiring('solo');
    await alertmanager.stop();
    await alertmanager.start();
    await expectFiring('solo');
  });

  test('maxAlerts keeps the alerts that fire, a new severity replaces them, and a removal resolves them', async () => {
    const { worker, notify, createPods, addPod, submit, client, expectFiring } = await setUpAlertmanager({
      maxAlerts: 2,
    });
    await Promise.all([worker({ notify }), createPods('m', 'n')]);
    await submit();
    await expectFiring('m', 'n');
    await addPod('a');
    await expectFiring('MoonsieveTooManyFindings', 'm', 'n');
    await submit('function evaluate(obj) return {matching = obj.metadata.name == "m"} end', { severity: 'low' });
    expect((await expectFiring('m'))[0].labels.severity).toBe('low');
    await client.remove('x');
    await expectFiring();
  });
});
