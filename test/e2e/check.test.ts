import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const POD = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "status": {"phase": "Running"}}';
const returning = (value: string) => `function evaluate()\n  return {message = ${value}}\nend`;

test.each([
  ['an error', 'ojb.kind', ['p.lua'], 1, /^p\.lua:2: error: unknown global "ojb"/],
  [
    'a warning',
    'obj.status.phase',
    ['--kind', 'v1/Pod', '--from', '-'],
    0,
    /^p\.lua:2: warning: fails if the Pod has no status/,
  ],
  ['no fixtures', 'obj.status.phase', [], 0, /^No fixtures reached these scripts.*\n {2}p\.lua:1/],
])('%s is printed with its place', async (_, value, args, code, stdout) => {
  const ran = await cli(['check', ...args], { cwd: tempDir({ 'p.lua': returning(value) }), stdin: POD });
  expect(ran).toEqual({ code, stdout: expect.stringMatching(stdout), stderr: '' });
});

test.each([
  [[], /no policies in \./],
  [['gone.yaml'], /gone\.yaml: cannot be read/],
])('nothing to check in %j exits 2', async (args, message) => {
  const ran = await cli(['check', ...args], { cwd: tempDir({ 'pod.json': POD }) });
  expect(ran).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});
