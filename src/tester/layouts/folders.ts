import { existsSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { loadDefinitions } from '../../files/definitions.ts';
import { decode, readInput } from '../../files/input.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { hashSelection } from '../../model/hash.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import { readType } from '../../model/type-match.ts';
import {
  type Case,
  type Expectation,
  type LoadContext,
  type Loaded,
  type MatchPattern,
  orInvalid,
  skipped,
} from '../case.ts';
import { besides, isOfType, readFixture } from '../fixtures.ts';

// k8s-cleaner and sveltos-agent keep a policy in a folder with fixtures whose names say what to expect. Their tests
// call one script on the fixtures with no filters, so each case here runs a spec that is cut down to do the same.

const MATCHING = 'matching.yaml';
const NON_MATCHING = 'non-matching.yaml';
const RESOURCES = 'resources.yaml';
const UPDATED = 'updated.yaml';

const HEALTH_FIXTURES = [
  ['healthy.yaml', 'Healthy'],
  ['progressing.yaml', 'Progressing'],
  ['degraded.yaml', 'Degraded'],
  ['suspended.yaml', 'Suspended'],
] as const;

interface Folder {
  file: string;
  spec: SelectionSpec;
  has: (fixture: string) => boolean;
  /** Its matching objects also go through a Cleaner's `transform`. */
  transforms: boolean;
  /** None if the file is not there. */
  read: (fixture: string) => Promise<KubeObject[]>;
  caseOf: (name: string, spec: SelectionSpec, objects: KubeObject[], expected: Expectation) => Case;
}

/** A selector for each object, which gives a script exactly these objects in the order of their file. */
function picking(objects: readonly KubeObject[], scripts?: Pick<Selector, 'evaluate' | 'health'>): Selector[] {
  return objects.map((object) => ({
    ...readType(object),
    fieldFilters: (['namespace', 'name'] as const).map((field) => ({
      field: `metadata.${field}`,
      operation: 'Equal',
      value: toObjectRef(object)[field] ?? '',
    })),
    includeDeletingResources: true,
    ...scripts,
  }));
}

function patternsOf(objects: readonly KubeObject[]): MatchPattern[] {
  return objects.map(toObjectRef).map(({ kind, namespace = '', name }) => ({ kind, namespace, name }));
}

async function eachFixture(
  { file, has, read }: Folder,
  names: readonly string[],
  casesOf: (name: string, objects: KubeObject[]) => Promise<Loaded> | Loaded | Loaded[],
): Promise<Loaded[]> {
  const loaded: Loaded[] = [];
  for (const name of names.filter(has)) {
    const load = async (): Promise<Loaded | Loaded[]> => {
      const objects = await read(name);
      return objects.length > 0 ? casesOf(name, objects) : skipped({ file, name }, 'it lists no objects');
    };
    loaded.push(...(await orInvalid({ file, name }, load)));
  }
  return loaded;
}

function selectorCase(folder: Folder, name: string, selectors: Selector[], objects: KubeObject[]): Case {
  const resourceSelectors = selectors.flatMap(({ evaluate }) => picking(objects, { evaluate }));
  const matches = name.startsWith(MATCHING) ? patternsOf(objects) : [];
  return folder.caseOf(name, { resourceSelectors }, objects, { matches });
}

function aggregateCase(folder: Folder, name: string, fixtures: string[]): Promise<Loaded[]> {
  const { file, spec, read, caseOf } = folder;
  return orInvalid({ file, name }, async () => {
    const { aggregatedSelection } = spec;
    const objects = (await Promise.all(fixtures.map(read))).flat();
    const matches = patternsOf(await read(MATCHING));
    return caseOf(name, { resourceSelectors: picking(objects), aggregatedSelection }, objects, { matches });
  });
}

/** One selector's word is enough, whatever kind it lists. */
function cleanerCases(folder: Folder): Promise<Loaded[]> {
  if (folder.has(RESOURCES)) return aggregateCase(folder, RESOURCES, [RESOURCES]);
  return eachFixture(folder, [MATCHING, NON_MATCHING], async (name, objects) => {
    const selecting = selectorCase(folder, name, folder.spec.resourceSelectors, objects);
    if (name !== MATCHING || !folder.transforms) return selecting;
    return { ...selecting, expected: { ...selecting.expected, updated: await folder.read(UPDATED) } };
  });
}

/** Every script for an object's type must agree. */
async function selectorCases(folder: Folder): Promise<Loaded[]> {
  const { file, spec } = folder;
  const cases = await eachFixture(folder, [MATCHING, NON_MATCHING], (name, objects) => {
    const runs = spec.resourceSelectors
      .map((selector, index) => ({ selector, index, own: objects.filter((it) => isOfType(selector, it)) }))
      .filter(({ selector, own }) => selector.evaluate && own.length > 0);
    if (runs.length === 0 && !spec.aggregatedSelection) {
      return skipped({ file, name }, 'no selector has a script for the type of these objects');
    }
    return runs.map(({ selector, index, own }) =>
      selectorCase(folder, runs.length > 1 ? `${name}, selector ${index + 1}` : name, [selector], own),
    );
  });
  if (!spec.aggregatedSelection) return cases;
  return [...cases, ...(await aggregateCase(folder, 'aggregatedSelection', [MATCHING, NON_MATCHING]))];
}

async function healthCases(folder: Folder): Promise<Loaded[]> {
  const { evaluateHealth, resourceSelectors } = folder.spec;
  const healthOf = new Map<string, Expectation['health']>(HEALTH_FIXTURES);
  return eachFixture(folder, [...healthOf.keys()], (name, objects) => {
    const spec = { resourceSelectors: picking(objects, { health: resourceSelectors[0]?.health }), evaluateHealth };
    return folder.caseOf(name, spec, objects, { health: healthOf.get(name) });
  });
}

interface Layout {
  kind: string;
  /** The files that hold an expectation. */
  fixtures: readonly string[];
  cases(folder: Folder): Promise<Loaded[]>;
}

/** By the name of the policy's file. */
export const FOLDER_LAYOUTS: ReadonlyMap<string, Layout> = new Map([
  ['cleaner.yaml', { kind: 'Cleaner', fixtures: [MATCHING, NON_MATCHING], cases: cleanerCases }],
  ['eventsource.yaml', { kind: 'EventSource', fixtures: [MATCHING, NON_MATCHING], cases: selectorCases }],
  ['classifier.yaml', { kind: 'Classifier', fixtures: [MATCHING, NON_MATCHING], cases: selectorCases }],
  ['healthcheck.yaml', { kind: 'HealthCheck', fixtures: HEALTH_FIXTURES.map(([name]) => name), cases: healthCases }],
]);

/** The cases of the folder that holds the policy `file`. */
export async function loadFolder(file: string, layout: Layout, context: LoadContext): Promise<Loaded[]> {
  const has = (fixture: string): boolean => {
    context.onInput?.(besides(file, fixture));
    return existsSync(besides(file, fixture));
  };
  const skip = (message: string): Loaded[] => [skipped({ file, name: layout.kind }, message)];
  context.onInput?.(file);
  const within = (name: string): boolean => layout.kind === 'Cleaner' && resolve(file).split(sep).includes(name);
  const aggregates = layout.kind === 'Cleaner' && has(RESOURCES);
  if (!aggregates && (within('validate_aggregatedselection') || !layout.fixtures.some(has))) {
    // Other tools have files of these names.
    return decode(await readInput(file)).text.includes('projectsveltos.io/') ? skip('its folder has no fixtures') : [];
  }

  const definitions = await loadDefinitions([file], { onWarning: context.onWarning });
  const whole = definitions.find(({ kind }) => kind === layout.kind);
  if (!whole) throw new MoonsieveError('Invalid', `holds no ${layout.kind}`, { file });
  const cutTo = (part: SelectionSpec): Definition => {
    const spec = { ...part, upstream: whole.spec.upstream };
    return { ...whole, spec, hash: hashSelection(spec, whole.impersonate) };
  };
  return layout.cases({
    file,
    spec: whole.spec,
    has,
    transforms: layout.kind === 'Cleaner' && (has(UPDATED) || within('validate_transform')),
    async read(fixture) {
      return has(fixture) ? readFixture(besides(file, fixture), context) : [];
    },
    caseOf: (name, spec, objects, expected) => ({ file, name, definition: cutTo(spec), objects, expected }),
  });
}
