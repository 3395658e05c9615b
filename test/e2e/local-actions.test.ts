import { join } from 'node:path';
import { expect, test } from 'vitest';
import { load } from '../../src/tester/index.ts';
import { action, isWrite, startActions, transforming } from '../support/actions.ts';
import { cli, cliJson } from '../support/cli.ts';
import { lua, POD, pod } from '../support/engine.ts';
import { folderOf } from '../support/tester.ts';

test('select and --explain try an Action on a cluster, and write nothing', async () => {
  const { matching, selector, put, proxy, kubeconfig, namespace } = await startActions(false);
  const cwd = folderOf({
    'action.yaml': matching('Update', { transform: transforming('print("seen") obj.data.state = "new"') }),
    'plain.yaml': selector({ name: 'a' }),
  });
  const options = { cwd, env: { KUBECONFIG: kubeconfig } };
  await put('a', { state: 'old' });
  expect(await cliJson(['select', 'plain.yaml', 'action.yaml'], options)).toMatchObject({
    code: 0,
    stderr: '[Action/x] seen\n',
    results: [{ name: 'plain' }, { kind: 'Action', matches: [{ name: 'a', patch: { data: { state: 'new' } } }] }],
  });
  const explain = (name: string) => cli(['select', 'action.yaml', '--explain', `${namespace}/${name}`], options);
  expect((await explain('a')).stdout).toContain('Transform: would send the patch {"data":{"state":"new"}}');

  await put('empty');
  expect(await cliJson(['select', 'action.yaml'], options)).toMatchObject({
    code: 1,
    results: [{ status: 'Failed', reason: 'LuaError', errors: [{ name: 'empty', file: 'action.yaml' }] }],
  });
  expect(await explain('empty')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Transform: error: action\.yaml:\d+/),
  });
  expect(proxy.requests(isWrite)).toEqual([]);
});

test('--explain says that an Action spares a terminating object that its aggregate script returned', async () => {
  const aggregatedSelection = lua('return {resources = input}');
  const cwd = folderOf({
    'action.yaml': action({ actionType: 'Delete', resourceSelectors: [POD], aggregatedSelection }),
    'pod.yaml': pod('shop/web', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } }),
  });
  const { stdout } = await cli(['select', 'action.yaml', '--from', 'pod.yaml', '--explain', 'shop/web'], { cwd });
  expect(stdout).toContain('Pod shop/web: no match, filtered out: an Action leaves a terminating object alone');
});

test('on files, only the copy that matches is transformed, and what was not judged is named', async () => {
  const selector = { ...POD, evaluate: lua('return {matching = obj.old}') };
  const cwd = folderOf({
    'action.yaml': action({
      actionType: 'Update',
      resourceSelectors: [selector],
      transform: transforming('obj.spec.size = 0'),
    }),
    'objects/dev.yaml': pod('web', { old: true, spec: { size: 1 } }),
    'objects/prod.yaml': pod('web'),
    'objects/slip.yaml': { ...pod('db'), kind: 'pod' },
  });
  expect(await cliJson(['select', 'action.yaml', '--from', 'objects'], { cwd })).toMatchObject({
    code: 1,
    results: [
      {
        partial: true,
        matches: [{ source: { file: 'objects/dev.yaml' }, patch: { spec: { size: 0 } } }],
        errors: [{ name: 'db' }],
      },
    ],
  });
});

test("the client's Provisioned results all have matches, and its select still refuses an Action", async () => {
  const { client, run, create, matching, template, namespace } = await startActions();
  const resources = [template({ name: 'b', namespace })];
  const set = { ...create(), kind: 'SyncSet', spec: { clusters: ['prod'], resources } };
  const deletion = { ...matching('Delete', {}, { name: 'a' }), metadata: { name: 'y' } };
  const results = [await run(create()), await run(set), await run(deletion)];
  const names = results.map((result) => result.status === 'Provisioned' && result.matches.map(({ name }) => name));
  expect(names).toEqual([[], [], ['a']]);
  expect(await client.status('y')).toMatchObject([{ matches: [{ name: 'a' }] }]);
  await expect(client.select(deletion, { cluster: 'prod' })).rejects.toThrow('writes to clusters');
});

test("a loaded selector is submitted under its file's name, and a worker's error names its line", async () => {
  const { run, put, namespace } = await startActions();
  const text = `version: v1\nkind: ConfigMap\nnamespace: ${namespace}\nevaluate: |\n  function evaluate()\n    return obj.a.b\n  end`;
  const file = join(folderOf({ 'broken.yaml': text }), 'broken.yaml');
  await put('a');
  const [policy] = await load(file);
  expect(await run(policy, { clusters: ['prod'] })).toMatchObject({ name: 'broken', errors: [{ file, line: 6 }] });
});
