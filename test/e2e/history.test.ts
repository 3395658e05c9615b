import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { FAR_OFF, OLD, startSchedules } from '../support/schedules.ts';

async function start() {
  const fleet = await startSchedules();
  return { ...fleet, moonsieve: (...args: string[]) => cli([...args, '--redis', fleet.redis.url]) };
}

test('history lists what each run did, and folds the runs that had nothing to write', async () => {
  const { put, run, deleting, awaitWrite, awaitRuns, history, moonsieve, namespace } = await start();
  await put('a', OLD);
  await run(deleting());
  const { id, time } = await awaitWrite('a');
  await awaitRuns(2);
  await run(deleting({ suspend: true }));
  const runs = await history();
  const [table, json, csv, limited] = await Promise.all(
    [[], ['-o', 'json'], ['-o', 'csv'], ['-o', 'json', '--limit', '1', '--cluster', 'pr*', '--cluster', 'prod']].map(
      (flags) => moonsieve('history', 'x', ...flags),
    ),
  );
  expect(table.stdout.replace(/ +/g, ' ').split('\n').slice(0, 4)).toEqual([
    'TIME CLUSTER RUN OUTCOME OBJECTS',
    expect.stringMatching(/ prod \(\d+ runs\) Succeeded nothing to write, back to \d/),
    `${time.replace(/\.\d+/, '')} prod ${id} Succeeded 1 deleted`,
    ` ConfigMap ${namespace} a Succeeded`,
  ]);
  expect(JSON.parse(json.stdout)).toEqual({ runs });
  expect(JSON.parse(limited.stdout)).toEqual({ runs: runs.slice(0, 1) });
  expect(csv.stdout).toContain(`${time},prod,${id},Delete,Succeeded,v1,ConfigMap,${namespace},a,`);
  expect(csv.stdout.trimEnd().split('\n')).toHaveLength(runs.length + 1);
});

test('an unknown Action or cluster is an error, and an Action that has not run says when it will', async () => {
  const { run, deleting, moonsieve, client, selection } = await start();
  await run(deleting({ schedule: FAR_OFF }));
  await client.submit(selection('x'), { clusters: ['prod'] });
  const [empty, unknown, elsewhere] = await Promise.all([
    moonsieve('history', 'x', '-o', 'json'),
    moonsieve('history', 'y', '-o', 'json'),
    moonsieve('history', 'x', '--cluster', 'staging-*'),
  ]);
  expect(JSON.parse(empty.stdout)).toEqual({ runs: [] });
  expect(empty).toMatchObject({ code: 0, stderr: expect.stringMatching(/not run yet: .* is due at \S+ \(in 20d/) });
  expect(unknown).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('no Action is called y') });
  expect(elsewhere).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('staging-*') });
});
