import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { MoonsieveError } from '../../../src/model/errors.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { Source } from '../../../src/model/source.ts';
import { evaluate } from '../../../src/tester/index.ts';
import {
  completed,
  lua,
  memorySource,
  namesIn,
  object,
  POD,
  pod,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const NODE = { ...POD, kind: 'Node' };
const toDocument = (spec: object) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Selection',
  metadata: { name: 'x' },
  spec,
});

describe('namespaces', () => {
  const objects = [pod('shop/a'), pod('team-1/b'), pod('other/c'), pod('d'), object('Node', 'n')];

  test.each([
    [
      ['shop', 'team-*'],
      ['a', 'b'],
    ],
    [['shop'], ['a']],
    [['default'], ['d']],
    [['*'], ['d', 'c', 'a', 'b']],
  ])('%j lets only %j match, and no cluster-scoped object', async (namespaces, names) => {
    for (const aggregatedSelection of [undefined, lua('return {resources = input}')]) {
      const result = await evaluate(
        toDocument({ namespaces, resourceSelectors: [POD, NODE], aggregatedSelection }),
        objects,
      );
      expect(result.matches?.map(({ name }) => name)).toEqual(names);
    }
  });

  test('without a wildcard they are listed one by one, so no right to the others is needed', async () => {
    const source = memorySource(objects);
    expect(
      namesIn(await run(specOf('Selection', { namespaces: ['team-1', 'shop'], resourceSelectors: [POD] }), source)),
    ).toEqual(['a', 'b']);
    expect(source.queries).toMatchObject(['shop', 'team-1'].map((namespace) => ({ namespace, checkNamespace: true })));
  });

  test.each([
    ['beside a wildcard', { namespaces: ['shop', 'shpo', 'team-*'] }],
    ['with an aggregate script', { namespaces: ['shop', 'shpo'], aggregatedSelection: lua('return {}') }],
  ])('a name that does not exist gets a warning %s, on a cluster and in files', async (_, fields) => {
    const spec = { resourceSelectors: [POD], ...fields };
    const live = await run(specOf('Selection', spec), [object('Namespace', 'shop'), ...objects]);
    expect(completed(live).warnings).toEqual(['the namespace shpo does not exist']);
    expect((await evaluate(toDocument(spec), objects)).warnings).toEqual([
      'the files hold nothing in the namespace shpo',
    ]);
  });

  test('an aggregate script still sees the other namespaces', async () => {
    const aggregatedSelection = lua('return {resources = input, message = #input .. " seen"}');
    const result = await evaluate(
      toDocument({ namespaces: ['shop'], resourceSelectors: [POD], aggregatedSelection }),
      objects,
    );
    expect(result.matches).toMatchObject([{ name: 'a', message: '4 seen' }]);
  });
});

test('an Exception goes by the object as it was listed, whatever an aggregate script returns for it', async () => {
  const aggregatedSelection = lua(
    'for _, it in ipairs(input) do it.metadata.labels = nil end return {resources = input}',
  );
  const exceptions = [
    { name: 'labelled', objects: [{ labels: [{ key: 'keep', operator: 'Exists' as const }] }] },
    { name: 'also', objects: [{ name: 'a' }] },
  ];
  const spec = { ...specOf('Selection', { resourceSelectors: [POD], aggregatedSelection }), exceptions };
  const outcome = await run(spec, [pod('n/a', { metadata: { labels: { keep: '' } } }), pod('n/b')]);
  expect(completed(outcome)).toMatchObject({
    answer: { matches: [{ name: 'b' }], excepted: [{ name: 'a', exception: 'also', otherExceptions: ['labelled'] }] },
    counts: { listed: 2, matched: 1, excepted: 1 },
  });
});

describe("a match's owner", () => {
  const ownedBy = (apiVersion: string, kind: string, name: string, metadata = {}) => ({
    metadata: { ownerReferences: [{ apiVersion, kind, name, controller: true }], ...metadata },
  });
  const created = { creationTimestamp: '2026-03-01T00:00:05Z' };

  async function findOwner(judged: KubeObject, source: Source) {
    const definition = parseDefinition(toDocument({ resourceSelectors: [{ kind: judged.kind }] }));
    const [evaluation] = await engine.evaluate([definition], { name: 'c' }, source);
    const [match] = evaluation?.toResult().matches ?? [];
    expect(match?.name).toBe(judged.metadata?.name);
    return match?.owner && `${match.owner.kind}/${match.owner.name}`;
  }

  test.each([
    [ownedBy('apps/v1', 'ReplicaSet', 'my-web-5d9c', { labels: { 'pod-template-hash': '5d9c' } }), 'Deployment/my-web'],
    [ownedBy('batch/v1', 'Job', 'nightly-29538720', created), 'CronJob/nightly'],
    [ownedBy('apps/v1', 'StatefulSet', 'db'), 'StatefulSet/db'],
    [ownedBy('v1', 'Node', 'node-1'), undefined],
    [{ metadata: { ownerReferences: [{ kind: 'Job', name: 'not-its-controller' }] } }, undefined],
  ])('is read from the Pod alone where that shows it: %j', async (fields, owner) => {
    const source = memorySource([pod('n/p', fields)]);
    expect(await findOwner(pod('n/p'), source)).toBe(owner);
    expect(source.queries).toHaveLength(1);
  });

  test.each([
    [ownedBy('apps/v1', 'ReplicaSet', 'by-hand'), 'Rollout/web'],
    [ownedBy('apps/v1', 'ReplicaSet', 'bare-1'), 'ReplicaSet/bare-1'],
    [ownedBy('batch/v1', 'Job', 'manual'), 'CronJob/nightly'],
    [ownedBy('batch/v1', 'Job', 'backup-20260301', created), 'Job/backup-20260301'],
  ])('is otherwise read from its ReplicaSet or Job: %j', async (fields, owner) => {
    const objects = [
      pod('n/p', fields),
      object('ReplicaSet', 'n/by-hand', ownedBy('argoproj.io/v1alpha1', 'Rollout', 'web')),
      object('ReplicaSet', 'elsewhere/bare-1', ownedBy('apps/v1', 'Deployment', 'bare')),
      object('Job', 'n/manual', ownedBy('batch/v1', 'CronJob', 'nightly')),
    ];
    expect(await findOwner(pod('n/p'), memorySource(objects))).toBe(owner);
  });

  test.each([
    [{ kind: 'Deployment', group: 'apps', namespace: 'n', name: 'w*' }, ['by-hand', 'usual']],
    [{ kind: 'Deployment', namespace: 'elsewhere' }, undefined],
    [{ kind: 'Deployment', group: 'other.example.com' }, undefined],
    [{ name: 'web' }, undefined],
  ])('brings it under the Exception %j for that workload, also in the selection of a write', async (entry, names) => {
    const objects = [
      pod('n/usual', ownedBy('apps/v1', 'ReplicaSet', 'web-5d9c', { labels: { 'pod-template-hash': '5d9c' } })),
      pod('n/by-hand', ownedBy('apps/v1', 'ReplicaSet', 'own')),
      pod('n/other', ownedBy('apps/v1', 'StatefulSet', 'web')),
      object('ReplicaSet', 'n/own', ownedBy('apps/v1', 'Deployment', 'web')),
    ];
    const spec = {
      ...specOf('Selection', { resourceSelectors: [POD] }),
      exceptions: [{ name: 'e', objects: [entry] }],
    };
    expect(completed(await run(spec, objects)).answer.excepted?.map(({ name }) => name)).toEqual(names);
  });

  test('is the ReplicaSet itself if those may not be listed', async () => {
    const source = sourceFrom(async function* (query) {
      if (query.kind !== 'Pod') throw new MoonsieveError('Forbidden', 'no');
      yield* memorySource([pod('n/p', ownedBy('apps/v1', 'ReplicaSet', 'by-hand'))]).list(query);
    });
    expect(await findOwner(pod('n/p'), source)).toBe('ReplicaSet/by-hand');
  });

  test('is absent when the controller is no workload', async () => {
    const secret = object('Secret', 'n/s', ownedBy('cert-manager.io/v1', 'Certificate', 'c'));
    expect(await findOwner(secret, memorySource([secret]))).toBeUndefined();
  });
});

describe('ms.cluster', () => {
  const body = 'local c = require("moonsieve").cluster return {matching = true, message = require("json").encode(c)}';
  const document = toDocument({ resourceSelectors: [{ ...POD, evaluate: lua(body) }] });

  test('has the name, the labels and the version', async () => {
    const options = { cluster: { name: 'prod-1', labels: { env: 'prod' } }, kubernetesVersion: 'v1.34.3' };
    const { matches } = await evaluate(document, [pod('p')], options);
    expect(JSON.parse(matches?.[0]?.message ?? '')).toEqual({ ...options.cluster, version: 'v1.34.3' });
  });

  test('is never silently empty, however a script reaches it', async () => {
    const read = async (expression: string) => {
      const script = lua(
        `local ms = require("moonsieve") return {matching = true, message = ${expression}.labels.env}`,
      );
      const options = { cluster: { labels: { env: 'prod' } } };
      const result = await evaluate(
        toDocument({ resourceSelectors: [{ ...POD, evaluate: script }] }),
        [pod('p')],
        options,
      );
      return result.reason ?? result.matches?.[0]?.message;
    };
    const spellings = ['ms . cluster', 'ms.\n  cluster', 'ms["cluster"]', 'ms["clu" .. "ster"]'];
    expect(await Promise.all(spellings.map(read))).toEqual(['prod', 'prod', 'prod', 'LuaError']);
  });

  test('has no version in files, and a cluster that does not tell its own fails only the scripts that read it', async () => {
    expect((await evaluate(document, [pod('p')])).matches?.[0]?.message).not.toContain('version');
    const source = {
      ...memorySource([pod('p')]),
      serverVersion: () => Promise.reject(new MoonsieveError('Timeout', 'slow')),
    };
    const specs = [parseDefinition(document).spec, specOf('Selection', { resourceSelectors: [POD] })];
    expect(await engine.select(specs, source)).toMatchObject([{ reason: 'Timeout' }, { counts: { matched: 1 } }]);
  });
});

test('a script that reaches an undeclared parameter indirectly fails, and a module gets nil', async () => {
  const runBody = (body: string) => {
    const modules = { m: 'return require("moonsieve").params.other' };
    const evaluateScript = lua(`local params = require("moonsieve").params ${body}`);
    const spec = {
      parameters: { kind: 'Pod', unset: null },
      modules,
      resourceSelectors: [{ ...POD, evaluate: evaluateScript }],
    };
    return evaluate(toDocument(spec), [pod('p')]);
  };
  expect(await runBody('return {matching = params.knd == "Pod"}')).toMatchObject({
    reason: 'LuaError',
    errors: [{ line: 2, message: 'spec.parameters has no "knd"' }],
  });
  const allowed =
    'params["own"] = 1 return {matching = params["own"] == 1 and params.unset == nil and require("m") == true}';
  expect((await runBody(allowed)).matches).toHaveLength(1);
});
