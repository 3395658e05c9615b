import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { afterAll, expect, onTestFinished } from 'vitest';
import { Engine, type EngineOptions, type SelectOptions } from '../../src/engine/engine.ts';
import { parseDefinition } from '../../src/kinds/parse.ts';
import { MoonsieveError } from '../../src/model/errors.ts';
import type { JsonObject } from '../../src/model/json.ts';
import type { KubeObject } from '../../src/model/object.ts';
import type { CompletedOutcome, Outcome } from '../../src/model/result.ts';
import type { SelectionSpec } from '../../src/model/selection.ts';
import type { ListPage, ListQuery, Source } from '../../src/model/source.ts';

export const POD = { group: '', version: 'v1', kind: 'Pod' };

/** `path` is `name` or `namespace/name`. */
export function object(kind: string, path: string, fields: JsonObject = {}): KubeObject {
  const [name, namespace] = path.split('/').reverse();
  const metadata = { name, ...(namespace && { namespace }), ...(fields.metadata as JsonObject) };
  return { apiVersion: 'v1', kind, ...fields, metadata } as KubeObject;
}

export const pod = (path: string, fields?: JsonObject) => object('Pod', path, fields);
export const pods = (count: number) => Array.from({ length: count }, (_, n) => pod(`p-${String(n).padStart(5, '0')}`));

/** As from an API server, the items have no kind. */
export function pageOf(kind: string, objects: readonly KubeObject[], restarted?: boolean): ListPage {
  const items = objects.map(({ apiVersion: _version, kind: _kind, ...item }) => item);
  return { apiVersion: 'v1', kind, json: Buffer.from(JSON.stringify({ items })), restarted };
}

export const sourceFrom = (list: Source['list']): Source => ({ list, serverVersion: async () => 'v1.30.2-eks.1+abc' });

/** Ignores every filter, as a Source may, and serves every kind but Widget. */
export function memorySource(objects: readonly KubeObject[], pageSize = 500): Source & { queries: ListQuery[] } {
  const queries: ListQuery[] = [];
  const source = sourceFrom(async function* (query) {
    queries.push(query);
    if (query.kind === 'Widget') throw new MoonsieveError('KindNotServed', 'Widget is not served');
    const found = objects.filter(({ kind }) => kind === query.kind);
    for (let at = 0; at < found.length; at += pageSize) yield pageOf(query.kind, found.slice(at, at + pageSize));
  });
  return { ...source, queries };
}

const API_VERSIONS: Record<string, string> = {
  Selection: 'moonsieve.dev/v1',
  Cleaner: 'apps.projectsveltos.io/v1alpha1',
};

export function specOf(kind: string, spec: object): SelectionSpec {
  const apiVersion = API_VERSIONS[kind] ?? 'lib.projectsveltos.io/v1beta1';
  return parseDefinition({ apiVersion, kind, metadata: { name: 'test' }, spec }).spec;
}

export const lua = (body: string) => `function evaluate(input)\n${body}\nend`;

/** A Selection with one selector, of Pods. */
export function selecting(selector: object = {}, rest: object = {}): SelectionSpec {
  return specOf('Selection', { resourceSelectors: [{ ...POD, ...selector }], ...rest });
}

/** A Selection of Pods whose `evaluate` has this body, from line 2. */
export const scripted = (body: string, rest?: object) => selecting({ evaluate: lua(body) }, rest);

export function completed(outcome: Outcome | undefined): CompletedOutcome {
  expect(outcome).toMatchObject({ answer: {} });
  return outcome as CompletedOutcome;
}

export const namesIn = (outcome: Outcome | undefined) => completed(outcome).answer.matches.map(({ name }) => name);

/** An engine for all the tests of a file, and a way to run one spec on it. */
export function sharedEngine(options?: EngineOptions) {
  const engine = new Engine(options);
  afterAll(() => engine.close());
  const run = async (spec: SelectionSpec, objects: KubeObject[] | Source, select?: SelectOptions) =>
    (await engine.select([spec], Array.isArray(objects) ? memorySource(objects) : objects, select))[0] as Outcome;
  return { engine, run };
}

/** An engine for one test, with the processes that are started while the test runs. */
export function ownEngine(options?: EngineOptions): { engine: Engine; children: ChildProcess[] } {
  const children: ChildProcess[] = [];
  const onSpawn = (event: unknown) => void children.push((event as { process: ChildProcess }).process);
  subscribe('child_process', onSpawn);
  const engine = new Engine(options);
  onTestFinished(async () => {
    unsubscribe('child_process', onSpawn);
    await engine.close();
  });
  return { engine, children };
}
