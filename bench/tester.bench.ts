import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../test/support/cli.ts';
import { tempDir } from '../test/support/temp.ts';
import { ROUNDS, report, sideBySide, timed } from './measure.ts';

const CLI = `${ROOT}dist/workers/cli.js`;

/** With no environment, since a variable such as NODE_EXTRA_CA_CERTS slows the baseline several times over. */
const node = (...args: string[]) => timed(() => promisify(execFile)(process.execPath, args, { env: {} }));

async function timeTests(path: string, cases: number): Promise<number> {
  const { value, ms } = await node(CLI, 'test', path);
  expect(value.stdout).toMatch(new RegExp(`^${cases} passed\\b`, 'm'));
  return ms;
}

const figures = (ours: number, bare: number) => `${ours.toFixed(0)} ms against ${bare.toFixed(0)} ms`;

test('one small policy', async () => {
  const folder = tempDir();
  await node(CLI, 'init', folder);
  const contenders = { ours: () => timeTests(folder, 2), bare: async () => (await node('-e', '0')).ms };
  const { ours, bare } = await sideBySide(contenders, 5 * ROUNDS);
  report('Times `node -e 0`, the tests that `init` writes', figures(ours, bare), ours / bare, { atMost: 5 });
});

test("Argo CD's health checks", async ({ skip }) => {
  const measure = "Times a script that reads and parses the files, Argo CD's tests";
  const checkout = process.env.ARGOCD_CHECKOUT;
  if (!checkout) {
    console.log(`| ${measure} | set ARGOCD_CHECKOUT to a clone of argo-cd | | at most 10 | not measured |`);
    return skip();
  }
  const folder = join(checkout, 'resource_customizations');
  const read = () => node(join(import.meta.dirname, 'contenders/read-argocd.mjs'), folder);
  const cases = Number((await read()).value.stdout);
  const { ours, bare } = await sideBySide({
    ours: () => timeTests(folder, cases),
    bare: async () => (await read()).ms,
  });
  report(measure, `${cases} cases, ${figures(ours, bare)}`, ours / bare, { atMost: 10 });
});
