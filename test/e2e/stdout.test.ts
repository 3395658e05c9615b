import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ROOT, startCli } from '../support/cli.ts';
import { lua, POD, pod } from '../support/engine.ts';
import { startFleet } from '../support/fleet.ts';
import { folderOf } from '../support/tester.ts';

const cwd = folderOf({
  'all.yaml': POD,
  'broken.yaml': { ...POD, evaluate: lua('return ojb.spec') },
  'failing.test.yaml': { policy: 'all.yaml', cases: [{ name: 'none', objects: [pod('a')], matches: [] }] },
  'pods.yaml': Array.from({ length: 100 }, (_, index) => pod(`web-${index}`)),
});

const SELECT = 'select all.yaml --from pods.yaml';

/** Starts the CLI with a reader that has already gone. */
function runUnread(args: string[]) {
  const { child, exited } = startCli(args, { cwd });
  child.stdout.destroy();
  return exited;
}

describe('a closed pipe leaves the exit code as it is', () => {
  test.each([
    ['test failing.test.yaml', 1],
    ['test failing.test.yaml --watch', 1],
    ['check broken.yaml', 1],
    ['select broken.yaml --from pods.yaml -o json', 1],
    [SELECT, 0],
    ['--help', 0],
    ['help select', 0],
  ])('%s', async (command, code) => {
    expect(await runUnread(command.split(' '))).toMatchObject({ code, stderr: '' });
  });
});

test('a closed pipe ends events --follow', async () => {
  const { worker, client, selection, put, redis } = await startFleet();
  await Promise.all([worker(), put('a')]);
  await client.submit(selection('x'), { clusters: ['prod'], wait: true });
  expect(await runUnread(['events', '--follow', '--redis', redis.url])).toMatchObject({ code: 0, stderr: '' });
});

describe('output that is cut short is an error', () => {
  const runInShell = (script: string) =>
    spawnSync('sh', ['-c', script, 'sh', process.execPath, `${ROOT}dist/workers/cli.js`], { cwd, encoding: 'utf8' });

  test.each([SELECT, `${SELECT} -o json`, 'select --help'])('by a file size limit: %s', (command) => {
    expect(runInShell(`ulimit -f 1; "$@" ${command} > out`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cannot write the output: EFBIG'),
    });
  });

  test.runIf(existsSync('/dev/full'))('by a full disk', () => {
    expect(runInShell(`"$@" ${SELECT} > /dev/full`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cannot write the output: ENOSPC'),
    });
  });
});
