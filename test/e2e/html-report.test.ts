import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lacksBrowser, launchBrowser, openPage, readTexts } from '../support/browser.ts';
import { cli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet, stateIs } from '../support/fleet.ts';
import { tempDir, tempFile } from '../support/temp.ts';

const MATCH_ALL = 'function evaluate(obj) return {matching = true, message = obj.metadata.annotations.note} end';
const MATCH_NONE = 'function evaluate() return {matching = false} end';

const policy = (name: string, kind: string, evaluate: string, spec: object = {}) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Selection',
  metadata: { name },
  spec: { resourceSelectors: [{ version: 'v1', kind, evaluate }], ...spec },
});

const object = (kind: string, namespace: string, name: string, note = 'noted', metadata: object = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace, annotations: { note }, ...metadata },
});

const webPod = (index: number) =>
  object('Pod', 'shop', `web-7d9c5b-${index}`, 'runs as root', {
    labels: { 'pod-template-hash': '7d9c5b' },
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web-7d9c5b', uid: 'u', controller: true }],
  });

/** Each document takes two lines, so the nth is on line 2n - 1. */
const toYaml = (documents: object[]) => documents.map((it) => JSON.stringify(it)).join('\n---\n');

function select(policies: object[], objects: object[], file = 'objects.yaml') {
  const cwd = tempDir({ 'policies.yaml': toYaml(policies), [file]: toYaml(objects) });
  return cli(['select', 'policies.yaml', '--from', file, '-o', 'html'], { cwd });
}

const POLICIES = [
  policy('stray-maps', 'ConfigMap', MATCH_ALL, { severity: 'low' }),
  policy('root-pods', 'Pod', MATCH_ALL, {
    severity: 'high',
    description: 'The Pod runs\nas root.\nIt cannot see the image.',
    remediation: 'Set `runAsNonRoot`.',
  }),
  policy('quiet', 'Pod', MATCH_NONE, { severity: 'critical', description: 'Nothing is ever wrong.' }),
  {
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Exception',
    metadata: { name: 'known' },
    spec: { policies: ['stray-maps'], objects: [{ kind: 'ConfigMap', name: 'excused' }], reason: 'It is known.' },
  },
];

const OBJECTS = [
  object('ConfigMap', 'billing', 'rates'),
  object('ConfigMap', 'shop', 'flags'),
  object('ConfigMap', 'shop', 'excused'),
  ...Array.from({ length: 50 }, (_, index) => webPod(index)),
];

describe.skipIf(lacksBrowser)('-o html, in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  test('shows the totals, the remedies and the findings by owner without JavaScript', async () => {
    const { code, stdout } = await select(POLICIES, OBJECTS);
    expect(code).toBe(0);
    const page = await openPage(browser, stdout, { javaScriptEnabled: false });
    const read = (selector: string) => readTexts(page, selector);
    expect(await page.title()).toBe('moonsieve report: 3 findings');
    expect(await read('#scope')).toEqual([expect.stringMatching(/^3 policies on files, as of \d{4}-.* UTC$/)]);
    expect(await read('#headline')).toEqual(['3 findings 52 matches of 2 policies 1 match excepted, and not counted']);
    expect(await read('#severities tr')).toEqual([
      'Critical 0',
      'High 1',
      'Medium no policy',
      'Low 2',
      'Info no policy',
    ]);
    expect(await read('#clusters tbody tr')).toEqual(['files 0 1 – 2 – 3']);
    expect(await read('#namespaces tbody tr')).toEqual(['shop 0 1 – 1 – 2', 'billing 0 0 – 1 – 1']);
    expect(await read('.facts')).toEqual(['1 finding · 50 matches', '2 findings · 1 match excepted by known']);
    expect(await read('.description p')).toEqual(['The Pod runs as root.', 'It cannot see the image.']);
    expect(await read('.remedy')).toEqual(['Remedy Set runAsNonRoot.']);
    expect(await read('.findings li')).toEqual([
      'Deployment web: 50 Pods shop runs as root objects.yaml:7',
      'ConfigMap rates billing noted objects.yaml:1',
      'ConfigMap flags shop noted objects.yaml:3',
    ]);
    expect(await read('#quiet li')).toEqual(['quiet critical · 50 objects read Nothing is ever wrong.']);
    expect(await read(':is(#gaps, .gap, form)')).toEqual([]);
    const measureBar = async (severity: string) =>
      (await page.locator(`#severities rect.${severity}`).boundingBox())?.width;
    expect(Number(await measureBar('low')) / Number(await measureBar('high'))).toBeCloseTo(2, 1);
  });

  test('puts failed and partial results first, and shows no total that they touch as a plain number', async () => {
    const failOnRates =
      'function evaluate(obj) assert(obj.metadata.name ~= "rates", "no luck") return {matching = true} end';
    const { code, stdout } = await select(
      [
        policy('broken', 'ConfigMap', failOnRates, { severity: 'critical' }),
        policy('patchy', 'ConfigMap', failOnRates, { severity: 'high', onError: 'Skip' }),
        policy('sound', 'Pod', MATCH_ALL, { severity: 'low' }),
      ],
      OBJECTS,
    );
    expect(code).toBe(1);
    const page = await openPage(browser, stdout);
    const read = (selector: string) => readTexts(page, selector);
    expect(await page.title()).toBe('moonsieve report: incomplete, 3 findings');
    expect((await read('main > *'))[0]).toMatch(/^This report is incomplete .*1 failed, 1 partial/);
    expect(await read('.causes > li')).toEqual([
      expect.stringMatching(/^Failed broken on files .*no luck.* There is no answer\./),
      expect.stringMatching(/^Partial patchy on files 1 object was not judged/),
    ]);
    expect(await read('#severities tr')).toEqual([
      'Critical unknown',
      'High 2 incomplete',
      'Medium no policy',
      'Low 1',
      'Info no policy',
    ]);
    expect(await page.locator('#severities rect.open').count()).toBe(2);
    expect(await read('#clusters tbody tr')).toEqual(['files ? 2? – 1 – 3 incomplete']);
    expect(await read('#namespaces tbody tr')).toEqual(['shop ? 2? – 1 – 3 incomplete']);
    expect(await read('#policies tbody tr')).toEqual([
      'patchy High 2 incomplete',
      'sound Low 1',
      'broken Critical unknown',
    ]);
    expect((await read('.policy')).at(-1)).toMatch(/Failed on files.* 2 unconfirmed matches\. ConfigMap shop\/excused/);
    expect(await read('#quiet')).toEqual([]);
    // A filter must not hide that these two have more to say than they list.
    await page.getByRole('searchbox').fill('nothing has this');
    expect(await read('.policy h3')).toEqual(['patchy', 'broken']);
  });

  test.each([
    ['No findings Every policy gave a whole and current answer', 'Pod', MATCH_NONE],
    ['No findings Every policy gave a whole and current answer 1 policy had no object to judge', 'Service', MATCH_ALL],
    [
      'Unknown incomplete Nothing was found, but not everything was checked',
      'Pod',
      'function evaluate() error("no") end',
    ],
  ])('without a match, says: %s', async (headline, kind, evaluate) => {
    const page = await openPage(browser, (await select([policy('only', kind, evaluate)], OBJECTS)).stdout);
    expect(await readTexts(page, '#headline')).toEqual([headline]);
  });

  test("keeps users' text as text, within a phone's width, and safe to print", async () => {
    const markup = `</script></style><img src=x onerror=alert(1)>"'&amp;<!--`;
    const file = `<img src=x>&"'.yaml`;
    const { stdout } = await select(
      [
        policy('texts', 'ConfigMap', MATCH_ALL, { description: markup, remediation: `\`${markup}\`\n\n::error::no` }),
        policy('throws', 'ConfigMap', 'function evaluate(obj) error(obj.metadata.annotations.note) end'),
      ],
      [object('ConfigMap', '<i>ns', `<b>${'n'.repeat(200)}`, `${markup}\u001b[2J\u202e\n::error::no`)],
      file,
    );
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toContain('::error');
    const page = await openPage(browser, stdout, { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
    expect(await readTexts(page, '.findings li')).toEqual([
      `ConfigMap <b>${'n'.repeat(200)} <i>ns ${markup}\\u001b[2J\\u202e\\n::error::no ${file}:1`,
    ]);
    expect(await readTexts(page, ':is(.description, .remedy code)')).toEqual([markup, markup]);
    expect((await readTexts(page, '#gaps'))[0]).toContain(markup);
    expect(await page.locator('img, i, script').count()).toBe(1);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  });

  test('has each of 20,000 findings, which the keyboard unfolds and the filter finds', async () => {
    const aggregatedSelection = `function evaluate()
      local all = {}
      for i = 1, 20000 do
        all[i] = {apiVersion = "v1", kind = "Report", metadata = {name = "r" .. i .. "x", namespace = "team-" .. i % 2000}}
      end
      return {resources = all}
    end`;
    const { stdout } = await select([policy('reports', 'ConfigMap', MATCH_ALL, { aggregatedSelection })], OBJECTS);
    const page = await openPage(browser, stdout);
    expect(await page.evaluate('document.querySelectorAll(".findings li").length')).toBe(20_000);
    expect(await readTexts(page, '#namespaces summary')).toEqual(['1,990 more namespaces']);
    const last = page.locator('.findings:last-child li:last-child').last();
    expect(await last.isVisible()).toBe(false);
    await page.locator('.more summary').press('Enter');
    // The blocks get their true heights as they come into view, which can move the last row out of it again.
    await eventually(async () => {
      await last.evaluate((row) => row.scrollIntoView());
      return last.isVisible();
    });

    const readKept = () => page.locator('.findings:not([hidden]) li:not([hidden]) b').allTextContents();
    await page.getByLabel('Namespace').selectOption('team-1');
    expect(await readTexts(page, 'output')).toEqual(['Filtered: 10 of 20,000 listed']);
    await page.getByRole('searchbox').fill('MEDIUM r18001x');
    await page.getByRole('searchbox').press('Enter');
    expect(await readKept()).toEqual(['r18001x']);
  });

  test('marks the findings that are in the baseline, and lists the new ones first', async () => {
    const cwd = tempDir({
      'policy.yaml': toYaml([policy('maps', 'ConfigMap', MATCH_ALL)]),
      'a.yaml': toYaml([object('ConfigMap', 'shop', 'a')]),
      'b.yaml': toYaml([object('ConfigMap', 'shop', 'b')]),
    });
    const run = (...args: string[]) => cli(['select', 'policy.yaml', '--from', 'a.yaml', ...args], { cwd });
    const baseline = tempFile('baseline.json', (await run('-o', 'json')).stdout);
    const page = await openPage(browser, (await run('--from', 'b.yaml', '--baseline', baseline, '-o', 'html')).stdout);
    expect(await readTexts(page, '#headline li')).toContain('1 new, 1 in the baseline');
    expect(await readTexts(page, '.findings li')).toEqual([
      'ConfigMap b shop noted b.yaml:1',
      'ConfigMap a shop noted a.yaml:1 in the baseline',
    ]);
  });

  test('prints the findings that are folded on the screen', async () => {
    const maps = Array.from({ length: 30 }, (_, index) => object('ConfigMap', 'shop', `map-${index}`));
    const page = await openPage(browser, (await select([policy('maps', 'ConfigMap', MATCH_ALL)], maps)).stdout);
    const countShown = () =>
      page.evaluate('[...document.querySelectorAll(".findings li")].filter((row) => row.checkVisibility()).length');
    expect(await countShown()).toBe(10);
    await page.emulateMedia({ media: 'print' });
    expect(await countShown()).toBe(30);
  });

  test("status marks a stored fleet's old answers, and says since when an object has matched", async () => {
    const { client, namespace, put, redis, selection, worker } = await startFleet();
    await put('a', { state: 'bad' });
    const running = await worker();
    const spec = { clusters: ['prod', 'gone'], remediation: 'Mend it.' };
    await client.submit(selection('bad-maps', { evaluate: stateIs('bad') }, spec), { wait: true });
    await running.close();
    await client.submit(selection('bad-maps', { evaluate: stateIs('worse') }, spec));
    const page = await openPage(browser, (await cli(['status', '-o', 'html', '--redis', redis.url])).stdout);
    expect((await readTexts(page, 'main > *'))[0]).toMatch(/^This report is incomplete/);
    expect(await readTexts(page, '#clusters tbody tr')).toEqual(['prod – – 1? – – 1 old', 'gone – – ? – – unknown']);
    expect(await readTexts(page, '.remedy p')).toEqual(['Mend it.']);
    expect(await readTexts(page, '.findings li')).toEqual([
      expect.stringMatching(`^ConfigMap a ${namespace} prod since \\d.* UTC old answer of \\d.* UTC$`),
    ]);
  });
});
