import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findProgram, installServers } from '../support/binaries.ts';
import { launchBrowser } from '../support/browser.ts';
import { ROOT } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { reservePort } from '../support/process.ts';
import { tempDir } from '../support/temp.ts';

const STALE = 'dist/src/stale.js';

const CONSUMER = {
  'package.json': JSON.stringify({ private: true, type: 'module' }),
  'tsconfig.json': JSON.stringify({
    compilerOptions: {
      module: 'nodenext',
      target: 'es2023',
      lib: ['es2023'],
      types: ['node'],
      strict: true,
      exactOptionalPropertyTypes: true,
      noUncheckedIndexedAccess: true,
      skipLibCheck: false,
    },
    files: ['main.ts'],
  }),
  'main.ts': `
    import { type Client, connect, MoonsieveError, type Result } from 'moonsieve';
    import { evaluate } from 'moonsieve/policy';
    import { startWorker, type Worker } from 'moonsieve/worker';

    export const client = (): Client => connect({ redis: 'redis://127.0.0.1:1' });
    export const worker = (): Promise<Worker> => startWorker({ redis: 'redis://127.0.0.1:1' });
    // @ts-expect-error Types that had decayed to any would allow this.
    export const mistake = () => connect({ redis: 6379 });

    const lua = 'function evaluate() return {matching = require("moonsieve").hasCondition(obj, "Ready")} end';
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const result: Result = await evaluate(lua, [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, status }]);
    const isOurs = await evaluate('', []).catch((error: unknown) => error instanceof MoonsieveError);
    console.log(result.matches?.map(({ name }) => name).join(), isOurs);`,
};

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const ran = await promisify(execFile)(program, args, { cwd }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return ran.stdout;
}

async function tarball(): Promise<string> {
  mkdirSync(join(ROOT, STALE, '..'), { recursive: true });
  writeFileSync(join(ROOT, STALE), '');
  const folder = tempDir();
  await run(ROOT, 'npm', 'pack', '--pack-destination', folder);
  return join(folder, readdirSync(folder)[0]!);
}

/** Of a copy of the working tree, so that changes count before they are committed. */
async function gitUrl(): Promise<string> {
  const folder = tempDir();
  const files = (await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  await run(folder, 'git', 'init');
  await run(folder, 'git', 'add', '.');
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await run(folder, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Copy');
  return `git+${pathToFileURL(folder).href}`;
}

describe.for([
  ['npm pack', tarball],
  ['a git URL', gitUrl],
] as const)('installed from %s', ([, source]) => {
  const project = tempDir(CONSUMER);
  const installed = (path: string) => join(project, 'node_modules', path);
  const moonsieve = (...args: string[]) => run(project, installed('.bin/moonsieve'), ...args);
  const load = (name: string) => run(project, process.execPath, '--input-type=module', '-e', `import '${name}'`);

  beforeAll(async () => {
    const flags = ['--prefer-offline', '--no-audit', '--no-fund'];
    await run(project, 'npm', 'install', ...flags, await source(), '@types/node@20');
  });

  test('the CLI runs a selection', async () => {
    cpSync(join(ROOT, 'examples'), join(project, 'examples'), { recursive: true });
    const output = await moonsieve('select', 'examples/policies/unbound-claims.yaml', '--from', 'examples/dumps');
    expect(output).toContain('Provisioned, 2 of 3 matched');
  });

  test('the CLI writes a policy with its editor stubs, and tests it and a bundled one', async () => {
    expect(await moonsieve('init', 'policies')).toMatch(/\.lua$/m);
    expect(await moonsieve('test', 'policies', 'failed-jobs')).toMatch(/^4 passed$/m);
  });

  test('the CLI serves the console, which runs in a browser', async () => {
    cpSync(join(ROOT, 'examples'), join(project, 'examples'), { recursive: true });
    installServers();
    const url = `http://127.0.0.1:${await reservePort()}`;
    const args = [
      'up',
      '--from',
      'saved=examples/dumps',
      '--listen',
      new URL(url).port,
      '--data',
      join(project, 'data'),
    ];
    const PATH = [dirname(findProgram('redis-server') ?? ''), process.env.PATH].join(delimiter);
    const up = spawn(installed('.bin/moonsieve'), args, {
      cwd: project,
      env: { ...process.env, PATH },
      stdio: 'inherit',
    });
    const exited = once(up, 'exit');
    onTestFinished(() => void up.kill());
    await eventually(async () => (await fetch(`${url}/api/v1/openapi.json`)).ok);
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(url);
    await page.getByRole('grid').getByText('saved', { exact: true }).waitFor({ timeout: 90_000 });
    expect(await page.evaluate('document.styleSheets[0].cssRules.length')).toBeGreaterThan(0);
    up.kill('SIGINT');
    expect(await exited).toEqual([0, null]);
  });

  test('the entry points type-check in a strict project, and run', async () => {
    await run(project, join(ROOT, 'node_modules/.bin/tsc'));
    expect(await run(project, process.execPath, 'main.js')).toBe('web true\n');
  });

  test('the client loads without fengari and the Kubernetes client', async () => {
    for (const folder of ['fengari', '@kubernetes/client-node'].map(installed)) {
      renameSync(folder, `${folder}-hidden`);
      onTestFinished(() => renameSync(`${folder}-hidden`, folder));
    }
    await expect(load('fengari')).rejects.toThrow('ERR_MODULE_NOT_FOUND');
    await expect(load('moonsieve')).resolves.toBe('');
  });

  test('it holds a fresh build and the licences, and no sources', () => {
    const entries = readdirSync(installed('moonsieve')).filter((name) => name !== 'node_modules');
    expect(entries.sort()).toEqual(['CHANGELOG.md', 'LICENSE', 'README.md', 'dist', 'lua', 'package.json']);
    expect(existsSync(installed(`moonsieve/${STALE}`))).toBe(false);
    expect(readFileSync(installed('moonsieve/dist/bundles/THIRD_PARTY_NOTICES'), 'utf8')).toContain('== fengari ');
  });
});
