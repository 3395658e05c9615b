import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { stateIs } from '../support/fleet.ts';
import { OLD, startSchedules } from '../support/schedules.ts';
import { restore, snapshot } from '../support/snapshot.ts';
import { tempFile } from '../support/temp.ts';

async function start() {
  const fleet = await startSchedules();
  const { matching, redis, put } = fleet;
  await Promise.all(['a', 'b', 'c'].map((name) => put(name, OLD)));
  const file = tempFile('clean-up.json', JSON.stringify(matching('Delete', {}, { evaluate: stateIs('old') })));
  const submit = (flags: string[], stdin?: string) => cli(['submit', file, ...flags, '--redis', redis.url], { stdin });
  return { ...fleet, file, submit, plan: (await submit(['--dry-run', '-o', 'json'])).stdout };
}

test('a reviewed plan of 3 deletes stays 3', async () => {
  const { submit, plan, put, names, writes } = await start();
  await put('seconds-old', OLD);
  expect((await submit(['--dry-run'])).stdout).toContain('4 Delete');
  expect((await submit(['--dry-run', '--plan', '-'], plan)).stdout).toContain('3 Delete');

  // Windows PowerShell redirects into UTF-16.
  const planFile = tempFile('plan.json', '');
  writeFileSync(planFile, `\ufeff${plan.replaceAll('\n', '\r\n')}`, 'utf16le');
  const { code, stdout } = await submit(['--plan', planFile, '--wait']);
  expect(stdout).toMatch(/3 Succeeded.*1 object matches but is not in the plan.*seconds-old/s);
  expect([code, await names(), writes()]).toEqual([0, ['seconds-old'], ['DELETE', 'DELETE', 'DELETE']]);
});

test('a file that is no plan is refused, and nothing is stored', async () => {
  const { submit, plan, file, kubeconfig, client, redis } = await start();
  const selected = await cli(['select', file, '--cluster', 'prod', '--kubeconfig', kubeconfig, '-o', 'json']);
  const { plan: _steps, ...status } = JSON.parse(plan).results[0];
  const refusals: [content: string, refusal: RegExp][] = [
    [selected.stdout, /plan\.json:\d+: results: has no dry run of an Action/],
    [JSON.stringify({ results: [status] }), /plan\.json:\d+: results: has no dry run of an Action/],
    ['', /plan\.json: is empty/],
    ['Action/x on prod: dry run: 3 Delete', /plan\.json: is not a JSON object/],
    [plan.slice(0, plan.lastIndexOf('"uid"')), /plan\.json:\d+: /],
    [plan + plan, /a second document follows/],
  ];
  for (const [content, refusal] of refusals) {
    const refused = await submit(['--plan', tempFile('plan.json', content)]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(refusal) });
  }
  expect(await submit(['--plan', ''])).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot be empty') });
  expect((await cli(['submit', '-', '--plan', '-', '--redis', redis.url])).stderr).toContain('but not both');
  expect(await client.definitions()).toEqual([]);
});

test('a scheduled Action keeps to its plan after a snapshot is restored', async () => {
  const fleet = await startSchedules();
  const { counting, client, put, read, first, worker, openRedis, awaitRuns } = fleet;
  await put('a', OLD);
  const plan = await client.submit(counting(), { dryRun: true });
  await put('b', OLD);
  await first?.close();
  await client.submit(counting(), { plan });
  const file = await snapshot(fleet);
  await openRedis().flushall();
  await restore(fleet, file);
  await worker({ allowWrites: true });
  await awaitRuns(2);
  expect([(await read('a')).data.writes, (await read('b')).data]).toEqual([expect.any(String), OLD]);
});
