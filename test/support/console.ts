import { readFileSync } from 'node:fs';
import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { lacksBrowser, launchBrowser, readTexts, watchPage } from './browser.ts';
import { eventually } from './eventually.ts';

// Drives the web console in a real browser.

/** The browser logs each request that fails, which a test of a failure cannot avoid. */
const FAILED_REQUEST = /^Failed to load resource: /;

interface ConsoleOptions extends BrowserContextOptions {
  expectsFailedRequests?: boolean;
}

/** Returns the rules of axe-core that the page breaks, in light and in dark, each with an element that breaks it. */
async function findBarriers(page: Page): Promise<string[]> {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const barriers: string[] = [];
  for (const [colorScheme, rules] of [
    ['dark', { runOnly: ['color-contrast', 'link-in-text-block'] }],
    ['light', {}],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    // To preload, axe-core would fetch the style sheet.
    const options = JSON.stringify({ ...rules, preload: false, resultTypes: ['violations'] });
    const violations: axe.Result[] = await page.evaluate(`axe.run(${options}).then((it) => it.violations)`);
    barriers.push(
      ...violations.map(({ id, nodes }) => `${colorScheme}, ${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
    );
  }
  return barriers;
}

/**
 * Opens the console for the length of the current test. The test fails if the page requests anything from elsewhere,
 * opens a dialog, throws, or writes to the browser's console, where a breach of its Content-Security-Policy is reported.
 */
async function openConsole(browser: Browser, url: string, { expectsFailedRequests, ...options }: ConsoleOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
  const { origin } = new URL(url);
  page.setDefaultTimeout(90_000);
  watchPage(
    page,
    (requested) => new URL(requested).origin === origin,
    expectsFailedRequests ? FAILED_REQUEST : undefined,
  );
  await page.goto(url);

  const read = async (selector = 'main') => (await readTexts(page, selector)).join('\n');
  const settle = () =>
    eventually(
      async () =>
        (await page.locator('h1:visible').count()) > 0 && (await page.locator('.loading:visible').count()) === 0,
    );
  return {
    page,
    read,
    settle,
    visit: (path: string) => page.goto(origin + path),
    follow: (name: string | RegExp) => page.getByRole('link', { name, exact: true }).first().click(),

    /** Waits until a reader sees the text. */
    see: (text: string | RegExp, selector?: string) =>
      eventually(async () => expect(await read(selector)).toMatch(text)),

    /** Checks the page for barriers, and that it does not scroll sideways at a phone's width. */
    audit: async () => {
      await settle();
      expect(await findBarriers(page)).toEqual([]);
      const size = page.viewportSize()!;
      await page.setViewportSize({ width: 360, height: 740 });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
      await page.setViewportSize(size);
    },

    /** Returns the lines of the file that a link or a button saves. */
    download: async (label: string) => {
      const [file] = await Promise.all([page.waitForEvent('download'), page.getByLabel(label).click()]);
      return readFileSync(await file.path(), 'utf8')
        .trimEnd()
        .split('\n');
    },
  };
}

/** Keeps one browser for the tests of a file, and returns the function that opens the console in it. */
export function useConsole() {
  let browser: Browser;
  beforeAll(async () => {
    if (!lacksBrowser) browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  return (url: string, options?: ConsoleOptions) => openConsole(browser, url, options);
}
