import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { startFleet } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';

const INJECTION = 'a\n::error::x\u009b2J';
const UNPRINTABLE = /[^\P{Cc}\n]/u;

const jsonFile = (value: unknown) => tempFile('input.json', JSON.stringify(value));
const pod = (name: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'shop', name } });
const policy = (body: string) => jsonFile({ version: 'v1', kind: 'Pod', evaluate: `function evaluate() ${body} end` });
/** The two copies of the Pod differ, which gives a warning that names it. */
const select = (body: string, name: string) => [
  'select',
  policy(body),
  '--from',
  jsonFile({ apiVersion: 'v1', kind: 'List', items: [pod(name), { ...pod(name), spec: {} }] }),
];

const COMMANDS: Record<string, (text: string) => string[]> = {
  'a warning and a table': (text) => select('return {matching = true, message = obj.metadata.name}', text),
  "a script's error": (text) => select('error(obj.metadata.name)', text),
  "a definition's name": (text) => [
    'select',
    jsonFile({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: text }, spec: {} }),
  ],
  'an unknown field': (text) => ['select', jsonFile({ version: 'v1', kind: 'Pod', [text]: 1 })],
  "a file's name": (text) => ['select', text.slice(0, 100_000)],
  "a flag's value": (text) => ['select', 'policy.yaml', '-o', text.slice(0, 100_000)],
};

test.each(Object.entries({ ...COMMANDS, print: (text: string) => select('print(obj.metadata.name) return {}', text) }))(
  "a user's text starts no line and drives no terminal in %s",
  async (_title, command) => {
    const { stdout, stderr } = await cli(command(INJECTION));
    expect(stdout + stderr).toContain('::error::x');
    expect(stdout + stderr).not.toMatch(/^\s*::/m);
    expect(stdout + stderr).not.toMatch(UNPRINTABLE);
  },
);

test.each(Object.entries(COMMANDS))('a megabyte of it is cut in %s', async (_title, command) => {
  const { stdout, stderr } = await cli(command('x'.repeat(1_000_000)));
  // The length comes first, since vitest takes minutes to show a megabyte that differs.
  expect((stdout + stderr).length).toBeLessThan(12_000);
  expect(stdout + stderr).toContain('xxx…xxx');
});

test('JSON spells out control characters, and parses to the same text', async () => {
  const { stdout, results } = await cliJson(select('return {matching = true}', INJECTION));
  expect([UNPRINTABLE.test(stdout), results[0].matches[0].name]).toEqual([false, INJECTION]);
});

test("a worker's log spells them out too, and cuts long texts", async () => {
  const { workerProcess, client, selector, put } = await startFleet();
  const [worker] = await Promise.all([
    workerProcess(),
    put('a', { text: Buffer.from(INJECTION + 'x'.repeat(50_000)).toString('base64') }),
  ]);
  await client.select(selector({ evaluate: 'function evaluate() print(base64Decode(obj.data.text)) return {} end' }), {
    cluster: 'prod',
  });
  const { stderr } = await worker.kill('SIGTERM');
  expect(stderr).toContain('"text":"a\\n::error::x\\u009b2Jxxx');
  expect(stderr.length).toBeLessThan(5000);
});
