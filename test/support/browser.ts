import { type Browser, chromium } from 'playwright-core';
import { findProgram } from './binaries.ts';

export const CHROMIUM = findProgram('chromium') ?? findProgram('chromium-browser') ?? findProgram('google-chrome');

/** Tests that need a browser are skipped without one. Under `CI=true` they run, and so fail. */
export const lacksBrowser = !CHROMIUM && process.env.CI !== 'true';

export function launchBrowser(): Promise<Browser> {
  if (!CHROMIUM) throw new Error('chromium is not on PATH');
  return chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });
}
