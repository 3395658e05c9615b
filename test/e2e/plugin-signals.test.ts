import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCli } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { folderOf, UNBOUND } from '../support/tester.ts';

const COMMANDS = {
  capture: ['capture', 'policy.yaml', 'db/orders'],
  select: ['select', 'policy.yaml', '--cluster', 'prod'],
};

const isRunning = (pid: string) => !/^\s*(Z|$)/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString());

test.each([
  ['SIGINT', 'capture'],
  ['SIGTERM', 'capture'],
  ['SIGHUP', 'select'],
] as const)('%s ends %s, its credential plugin, and what the plugin started', async (signal, command) => {
  const cwd = folderOf({ 'policy.yaml': UNBOUND });
  const script = 'sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait';
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', script] };
  const env = { KUBECONFIG: cluster.kubeconfig({ prod: { user: { exec } } }) };
  const { child, kill } = startCli([...COMMANDS[command], '--credential-timeout', '10m'], { cwd, env });
  const pids = await eventually(() => readFileSync(join(cwd, 'pids'), 'utf8').trim().split(' '));
  onTestFinished(() => {
    for (const pid of pids.filter(isRunning)) process.kill(Number(pid));
  });
  expect(pids.map(isRunning)).toEqual([true, true]);
  await kill(signal);
  expect(child.signalCode).toBe(signal);
  await eventually(() => !pids.some(isRunning), 20_000);
});
