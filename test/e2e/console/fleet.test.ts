import { describe, expect, test } from 'vitest';
import { lacksBrowser } from '../../support/browser.ts';
import { useConsole } from '../../support/console.ts';
import { stateIs } from '../../support/fleet.ts';
import { OLD, startSchedules } from '../../support/schedules.ts';
import { serveFleet } from '../../support/server.ts';

// These tests look at what a real worker has found on a real cluster.

const HTML = '<img src=x onerror=alert(1)> & <b>bold</b>';

const ODD_CLUSTER = 'arn:aws/eu #1 100%2F? <i>';

const openConsole = useConsole();

describe.skipIf(lacksBrowser)('the console of a living fleet', () => {
  test('shows findings, errors and Exceptions as text, and follows a change in the cluster', async () => {
    const fleet = await startSchedules(
      {},
      { contexts: (server) => ({ prod: { server }, [ODD_CLUSTER]: { token: 'revoked' } }) },
    );
    const { client, namespace, put, selection } = fleet;
    await Promise.all([put('first', { state: 'bad', note: HTML }), put('spared', { state: 'bad' })]);
    const exception = {
      policies: ['bad-maps'],
      objects: [{ kind: 'ConfigMap', name: 'spared' }],
      reason: `Kept. ${HTML}`,
    };
    await client.submit({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Exception',
      metadata: { name: 'legacy' },
      spec: exception,
    });
    const about = { severity: 'high', description: `It is bad. ${HTML}`, remediation: 'Mend it.', watch: true };
    await client.submit(selection('bad-maps', { evaluate: stateIs('bad') }, about), {
      clusters: ['prod', ODD_CLUSTER],
      wait: true,
    });
    const evaluate = 'function evaluate(obj)\n  local fine = true\n  return {matching = obj.spec.size > 1}\nend';
    await client.submit(selection('broken', { evaluate }, { severity: 'low' }), { clusters: ['prod'], wait: true });
    const { page, see, read, follow, audit, download } = await openConsole((await serveFleet(fleet.redis.url)).url);

    await see(/This view is incomplete 2 failed of 3 results.*Unauthorized/, '.gaps');
    await see(/High incomplete 1 Medium – Low unknown/, '.severities');
    await audit();

    await follow(`bad-maps (high) on prod: 1 finding`);
    await see(`ConfigMap first ${namespace} prod ${HTML}`);
    await see(`legacy In use Kept. ${HTML} bad-maps 1`);
    expect(await read()).toContain(`It is bad. ${HTML}`);
    expect(await page.title()).toBe('bad-maps · Policy · moonsieve');
    await put('second', { state: 'bad' });
    await see('ConfigMap second');
    const rows = await download('CSV of these findings');
    expect(rows.flatMap((row) => /,(first|second|spared),/.exec(row)?.[1] ?? [])).toEqual(['first', 'second']);

    await follow('Policies');
    await see(/broken Low.*1 failed unknown/);
    await audit();
    expect(await download('CSV of these policies')).toContain('Selection/broken,low,,,,,,,,,1,1,0,0,0');
    await follow('broken');
    await see(/^3 return \{matching = obj.spec.size > 1\} Error: attempt to index a nil value/, '.failing');
    await see('Unknown Nothing was found, but not everything was checked.');
    expect(await read()).not.toContain('No findings');
    await audit();

    await follow('Clusters');
    await see('Findings by cluster');
    await audit();
    await follow(ODD_CLUSTER);
    await see('Unknown incomplete');
    await page.reload();
    await see('Unknown incomplete');
    expect(await read('h1')).toBe(`Cluster ${ODD_CLUSTER}`);
    await audit();
    await follow('See every gap');
    await see(/Without a whole and current answer 1 result.*Failed Unauthorized/);
    await audit();

    await follow('Namespaces');
    await see('Findings by namespace');
    await audit();
    await follow(namespace);
    await see(/2 findings incomplete.*Findings over time.*ConfigMap second/);
    await audit();

    await follow('Exceptions');
    await see('All Exceptions');
    await audit();

    await follow('Feed');
    await see(`added ConfigMap ${namespace}/first ${HTML}`);
    await fleet.drop('second');
    await see(`removed ConfigMap ${namespace}/second`);
    await audit();
  });

  test("shows a SyncSet's inventory, an Action's schedule and history, and the workers", async () => {
    const fleet = await startSchedules();
    const { client, namespace, put, run } = fleet;
    await put('stale', OLD);
    const resources = [fleet.template({ name: 'limits', namespace })];
    const set = { apiVersion: 'moonsieve.dev/v1', kind: 'SyncSet', metadata: { name: namespace }, spec: { resources } };
    await client.submit(set, { clusters: ['prod'], wait: true });
    await run(fleet.deleting({ schedule: '@every 10h', matchedFor: '100h' }));
    await run({ ...fleet.create({ name: 'seed' }), metadata: { name: 'seeding' } });
    await run({
      ...fleet.create(),
      metadata: { name: 'elsewhere' },
      spec: { ...fleet.create().spec, clusters: ['gone'] },
    });
    const { page, see, follow, audit, download } = await openConsole((await serveFleet(fleet.redis.url)).url);
    // The times below count from the server's clock, whatever the browser's says.
    await page.clock.setSystemTime('2001-01-01');
    await page.reload();

    await follow('Actions: 1 failed');
    await see(/x Provisioned 1 Delete @every 10h UTC – in (9|10) h 1/);
    await audit();
    await follow('x');
    await see(new RegExp(`Waiting on prod.*ConfigMap stale ${namespace} .* in 4 d`));
    await audit();
    await follow('Actions');
    await follow('seeding');
    await page.getByText('1 succeeded', { exact: true }).click();
    await see(new RegExp(`prod Create Succeeded 1 succeeded Succeeded ConfigMap ${namespace}/seed`));

    await follow('SyncSets');
    await see(`${namespace} Provisioned 1 1`);
    await audit();
    await follow(namespace);
    await see(`ConfigMap limits ${namespace} Apply Succeeded`);
    await audit();
    expect((await download('CSV of these inventories'))[1]).toContain(
      `prod,Provisioned,false,cluster,ConfigMap,${namespace},limits,Apply,Succeeded`,
    );

    await follow('Workers');
    await see('(default) read, write');
    await audit();
    await fleet.first?.close();
    await see(/No worker is alive.*moonsieve worker/);
  });
});
