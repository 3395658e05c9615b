import { describe, expect, test } from 'vitest';
import { lacksBrowser } from '../../support/browser.ts';
import { useConsole } from '../../support/console.ts';
import { eventually } from '../../support/eventually.ts';
import { serveFleet } from '../../support/server.ts';
import { found, startStoredFleet } from '../../support/stored-fleet.ts';

const pods = (count: number, namespace = 'shop') =>
  Array.from({ length: count }, (_, at) => ({ apiVersion: 'v1', kind: 'Pod', namespace, name: `pod-${at}` }));

const openConsole = useConsole();

describe.skipIf(lacksBrowser)('finding the way in the console', () => {
  test('an empty page says which command to run, and a wrong address says what is wrong', async () => {
    const fleet = await startStoredFleet();
    const { url } = await serveFleet(fleet.redis.url);
    const { see, read, follow, visit, audit } = await openConsole(url, { expectsFailedRequests: true });
    await audit();
    for (const section of [
      'Fleet',
      'Findings',
      'Policies',
      'Clusters',
      'Namespaces',
      'Exceptions',
      'SyncSets',
      'Actions',
      'Feed',
    ]) {
      await follow(section);
      await see(new RegExp(`^${section} .* moonsieve submit `));
      expect(await read()).not.toContain('No findings');
    }
    await visit('/nowhere');
    await see('The console has no such page');
    await audit();
    await visit('/policies/Selection/missing');
    await see(/Not found .*missing/, '[role=alert]');
    await visit('/?severity=worst');
    await see(/refused this request.*severity/, '[role=alert]');
    await audit();
    await follow('Clear the filters');
    await see('No policy runs here yet');
  });

  test('the gaps include what writes, dead workers are told of, and a search keeps to its namespace', async () => {
    const fleet = await startStoredFleet();
    await (await fleet.submit('p', ['prod']))(found([...pods(1), ...pods(1, 'mail')]));
    const resourceSelectors = [
      { kind: 'ConfigMap', version: 'v1', namespace: 'shop', selector: { matchLabels: { old: 'yes' } } },
    ];
    const spec = { actionType: 'Delete', schedule: '@daily', clusters: ['prod'], resourceSelectors };
    await fleet.client.submit({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Action',
      metadata: { name: 'tidy' },
      spec,
    } as never);
    const { page, see, follow, visit, audit } = await openConsole((await serveFleet(fleet.redis.url)).url);
    await see('No worker is alive for 1 cluster');
    await audit();
    await visit('/gaps?state=Failed');
    await follow('See the 1 gap in other states');
    await follow('tidy');
    await see(/Does Delete.*It reads v1 ConfigMap, in shop, with old=yes/);
    await visit('/namespaces/mail');
    await page.getByRole('searchbox').fill('pod');
    await page.keyboard.press('Enter');
    await see('Findings with “pod”');
    expect(new URL(page.url()).search).toBe('?namespace=mail&q=pod');
  });

  test('filters offer their values and live in the address, and lists come in pages', async () => {
    const fleet = await startStoredFleet();
    const clusters = Array.from({ length: 52 }, (_, at) => `c-${at + 10}`);
    const saveHigh = await fleet.submit('risky', clusters, { severity: 'high' });
    await saveHigh(found([]));
    await saveHigh(found(pods(60)), ['c-20']);
    const owned = pods(2, 'mail').map((pod) => ({ ...pod, owner: { kind: 'Deployment', name: 'sender' } }));
    await (await fleet.submit('untidy', ['c-30'], { severity: 'low' }))(found(owned));
    const { page, see, read, follow, audit, download } = await openConsole((await serveFleet(fleet.redis.url)).url);

    await see(/61 findings.*50 of 52 clusters/);
    await follow('Next page');
    await see('2 of 52 clusters');
    await page.getByLabel('Severity').first().selectOption('low');
    await see('1 finding 1 policy on 1 cluster');
    expect(new URL(page.url()).search).toBe('?severity=low');
    await page.getByRole('button', { name: 'Table' }).click();
    await see(/Time low Gaps .* 1 0/i, '.list');

    const namespace = page.getByRole('combobox', { name: 'Namespace' });
    await namespace.focus();
    const offered = page.locator('#values-namespace option');
    await eventually(async () =>
      expect(await offered.evaluateAll((all) => all.map((it: any) => it.value))).toEqual(['mail', 'shop']),
    );
    await namespace.fill('shop');
    await namespace.press('Enter');
    await see('No findings 1 policy on 1 cluster');
    await page.reload();
    await see('No findings 1 policy on 1 cluster');
    expect(await namespace.inputValue()).toBe('shop');
    await page.goBack();
    await see('1 finding 1 policy on 1 cluster');
    await eventually(async () => expect(await namespace.inputValue()).toBe(''));

    await follow('Findings');
    await eventually(async () => (await page.locator('tbody tr').count()) === 50);
    await follow('Next page');
    await eventually(async () => (await page.locator('tbody tr').count()) === 11);

    await page.keyboard.press('/');
    await page.keyboard.type('SENDER');
    await page.keyboard.press('Enter');
    await see('Findings with “SENDER”');
    await page.getByText('2 matches').click();
    expect(await read('tbody')).toMatch(/^Deployment sender mail c-30 untidy Low 2 matches Pod pod-0.* Pod pod-1/);
    expect(await download('CSV of these findings')).toHaveLength(3);
    await audit();
  });

  test('the grid tells every state by a sign, is one tab stop, and keeps the focus through a refresh', async () => {
    const fleet = await startStoredFleet();
    const save = await fleet.submit('risky', ['clean', 'failed', 'found', 'overdue', 'partial', 'pending']);
    const clean = { ...found([]), counts: { listed: 1, matched: 0, errors: 0 } };
    await save(clean, ['clean', 'failed', 'overdue']);
    await save({ reason: 'Forbidden', message: 'no' }, ['failed']);
    await save(found(pods(3)), ['found']);
    await save({ ...clean, errors: [{ file: 'x', message: 'no' }], counts: { listed: 1, matched: 0, errors: 1 } }, [
      'partial',
    ]);
    await fleet.db.commit([
      { guards: [], writes: [fleet.db.layout.overdueAt.set(['{moonsieve}:store:target:Selection/risky:overdue'], 1)] },
    ]);
    const { page, see, audit } = await openConsole((await serveFleet(fleet.redis.url)).url);
    await see('1 failed, 1 overdue, 1 pending, 1 partial');
    const readCells = () =>
      page
        .locator('.grid td a')
        .evaluateAll((all) => all.map((it: any) => `${it.dataset.sign} ${it.title.split(' on ')[1]}`));
    expect((await readCells()).sort()).toEqual([
      '! overdue: overdue, no current answer',
      '3 found: 3 findings',
      '? partial: partial, some objects were not judged',
      '· clean: no findings',
      '× failed: failed, no current answer',
      '… pending: pending, no current answer',
    ]);
    await audit();

    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.evaluate(
        'document.activeElement.title || document.activeElement.id || document.activeElement.innerText',
      );
    };
    expect(await press('Tab')).toBe('Skip to the content');
    expect(await press('Enter')).toBe('main');
    await page.getByRole('button', { name: 'Table' }).focus();
    expect(await press('Tab')).toBe('failed: 1 failed');
    expect(await press('ArrowRight', 'PageDown')).toBe('risky (medium) on clean: no findings');
    expect(await press('Tab')).toBe('risky');
    expect(await press('Shift+Tab')).toBe('risky (medium) on clean: no findings');

    // Its row now moves up from the bottom.
    await save(found(pods(9)), ['clean']);
    await see('risky (medium) on clean: 9 findings', '.readout');
    expect(await press()).toBe('risky (medium) on clean: 9 findings');
    await press('Enter');
    await see('Policy risky', 'h1');
    expect(new URL(page.url()).search).toBe('?cluster=clean');
    await eventually(async () => (await press()) === 'main');
  });
});
