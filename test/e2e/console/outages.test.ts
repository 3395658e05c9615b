import { describe, expect, test } from 'vitest';
import { lacksBrowser } from '../../support/browser.ts';
import { useConsole } from '../../support/console.ts';
import { reservePort } from '../../support/process.ts';
import { serveFleet } from '../../support/server.ts';
import { found, startStoredFleet } from '../../support/stored-fleet.ts';

const pod = (name: string, namespace = 'shop') => ({ apiVersion: 'v1', kind: 'Pod', namespace, name });

const FAILING = { expectsFailedRequests: true };

const openConsole = useConsole();

async function startOneFinding() {
  const fleet = await startStoredFleet();
  const save = await fleet.submit('risky', ['prod']);
  await save(found([pod('first')]));
  return { ...fleet, save };
}

describe.skipIf(lacksBrowser)('the console without an answer', () => {
  test('says so in place of its numbers when the server is lost or Redis is down, and recovers', async () => {
    const [{ redis, save }, port] = [await startOneFinding(), await reservePort()];
    const server = await serveFleet(redis.url, { port });
    const [fleet, feed] = [await openConsole(server.url, FAILING), await openConsole(`${server.url}/feed`, FAILING)];
    await Promise.all([fleet.see('1 finding'), feed.see('added Pod shop/first')]);

    await server.stop();
    await Promise.all([fleet.see('The console has lost the server'), feed.see('The console has lost the server')]);
    expect(await fleet.read()).not.toMatch(/\d/);
    expect(await feed.read()).not.toContain('Live');
    await fleet.audit();
    await save(found([pod('first'), pod('second')]));
    await serveFleet(redis.url, { port });
    await Promise.all([fleet.see('2 findings'), feed.see(/Live.*added Pod shop\/second/)]);
    expect(await feed.page.locator('tbody tr').count()).toBe(2);

    await redis.kill();
    await Promise.all([fleet.see('The server cannot reach Redis'), feed.see('The server cannot reach Redis')]);
    expect(await fleet.read()).not.toMatch(/findings/i);
    expect(await feed.read()).not.toContain('Live');
    await redis.restart();
    await Promise.all([fleet.see('No policy runs here yet'), feed.see('Live')]);
  });

  test("shows neither an earlier filter's numbers nor those from before a sleep while it waits", async () => {
    const { redis } = await startOneFinding();
    const { page, see, read } = await openConsole((await serveFleet(redis.url)).url, FAILING);
    const setLatency = await page
      .context()
      .newCDPSession(page)
      .then(
        (session) => (latency: number) =>
          session.send('Network.emulateNetworkConditions', {
            offline: false,
            latency,
            downloadThroughput: -1,
            uploadThroughput: -1,
          }),
      );
    await see('1 finding');
    await setLatency(600_000);
    await page.clock.setSystemTime(Date.now() + 3.5 * 3_600_000);
    // Requests that were under way may still be answered, and then it is the next ones that hang.
    await see(
      /^Not current: last updated 3 h ago|^The console has lost the server/,
      ':is(.late:has(~ .old), .problem)',
    );

    await setLatency(0);
    await page.reload();
    await see('1 finding');
    await setLatency(600_000);
    await page.getByLabel('Severity').first().selectOption('low');
    await see(/Loading…|lost the server/);
    expect(await read()).not.toContain('1 finding');
    await see('The server did not answer within 30 s.');
  });

  test('goes on from now, and says so, if the feed does not reach back far enough', async () => {
    const { redis, save } = await startOneFinding();
    const { see } = await openConsole(`${(await serveFleet(redis.url)).url}/feed?since=1-0`, FAILING);
    await see(/The feed no longer reaches back that far.*Live/);
    await save(found([]));
    await see('removed Pod shop/first');
  });

  test('asks for a token, shows a team only its own, and forgets everything on logging out', async () => {
    const { redis, save } = await startOneFinding();
    await save(found([pod('first'), pod('hidden', 'vault')]));
    const [admin, team] = ['a'.repeat(32), 'b'.repeat(32)];
    const { url } = await serveFleet(redis.url, { tokens: `${admin},platform\n${team},shop-team,shop\n` });
    const { page, see, read, follow, visit, audit } = await openConsole(`${url}/findings`, FAILING);
    const logIn = async (token: string) => {
      await page.getByLabel('Token').fill(token);
      await page.keyboard.press('Enter');
    };
    await logIn('wrong');
    await see('The server does not know this token.', '[role=alert]');
    await audit();

    await logIn(admin);
    await see('Pod hidden vault');
    const kept = await page.evaluate('[location.href, document.cookie, localStorage.length, sessionStorage.length]');
    expect(kept).toEqual([`${url}/findings`, '', 0, 0]);
    await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Log out' }).click()]);
    await see('Log in', 'h1');

    await logIn(team);
    await see(/This is the view of shop-team.*Pod first shop/);
    expect(await page.content()).not.toContain('vault');
    expect(await read('nav')).not.toContain('Workers');
    await follow('risky');
    await see('this token may not read them');
    await audit();
    await visit('/workers');
    await see('You may not see this');

    await page.context().clearCookies();
    await see('Log in', 'h1');
  });
});
