import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { findProgram } from './binaries.ts';
import { tempFile } from './temp.ts';

export const CHROMIUM = findProgram('chromium') ?? findProgram('chromium-browser') ?? findProgram('google-chrome');

/** Tests that need a browser are skipped without one. Under `CI=true` they run, and so fail. */
export const lacksBrowser = !CHROMIUM && process.env.CI !== 'true';

export function launchBrowser(): Promise<Browser> {
  if (!CHROMIUM) throw new Error('chromium is not on PATH');
  return chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-lcd-text', '--disable-quic'] });
}

/**
 * Closes the page when the current test ends. The test fails if the page has requested a URL that is not allowed, opened a
 * dialog, thrown, or written to the console, which is where a breach of its Content-Security-Policy is reported.
 */
export function watchPage(page: Page, isAllowed: (url: string) => boolean, expectedMessage?: RegExp): void {
  const faults: string[] = [];
  page.on('request', (request) => isAllowed(request.url()) || faults.push(`request: ${request.url()}`));
  page.on('console', (message) => expectedMessage?.test(message.text()) || faults.push(`console: ${message.text()}`));
  page.on('pageerror', (error) => faults.push(`error: ${error.message}`));
  page.on('dialog', (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
}

/** Opens a page from a file, for the length of the current test. It may request nothing else. */
export async function openPage(browser: Browser, text: string, options?: BrowserContextOptions): Promise<Page> {
  const url = pathToFileURL(tempFile('page.html', text)).href;
  const page = await browser.newPage({ offline: true, ...options });
  page.setDefaultTimeout(0);
  watchPage(page, (requested) => requested === url);
  await page.goto(url);
  return page;
}

/** Returns the text of each element that the selector finds, as a reader sees it, and on one line. */
export async function readTexts(page: Page, selector: string): Promise<string[]> {
  const texts = await page.locator(`${selector}:visible`).allInnerTexts();
  return texts.map((text) => text.replace(/\s+/g, ' ').trim());
}
