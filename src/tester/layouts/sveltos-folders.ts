import { existsSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { loadDefinitions } from '../../files/definitions.ts';
import { decodeText, readInput } from '../../files/input.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { hashSelection } from '../../model/hash.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import { readType } from '../../model/type-match.ts';
import {
  type CaseExpectation,
  type LoadedCase,
  loadOrMarkInvalid,
  type MatchPattern,
  type SuiteLoadCallbacks,
  skipCase,
  type TestCase,
} from '../suites/case.ts';
import { isOfType, readFixture, resolveBeside } from '../suites/fixtures.ts';

// Loads the test folders of k8s-cleaner and sveltos-agent as test cases. Such a folder has a policy, and fixtures whose
// file names say what to expect. The upstream tests call one script on the fixtures with no filters, so each case here
// runs a spec that is cut down to do the same.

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

/** One policy file and the fixtures beside it. */
interface FixtureFolder {
  file: string;
  spec: SelectionSpec;
  has: (fixture: string) => boolean;
  /** It is true if the matching objects must also go through the Cleaner's `transform`. */
  checksTransform: boolean;
  /** Returns no objects if the fixture does not exist. */
  read: (fixture: string) => Promise<KubeObject[]>;
  buildCase: (name: string, spec: SelectionSpec, objects: KubeObject[], expected: CaseExpectation) => TestCase;
}

/** Builds one selector for each object, so that a script gets exactly these objects, in the order of their file. */
function selectExactly(objects: readonly KubeObject[], scripts?: Pick<Selector, 'evaluate' | 'health'>): Selector[] {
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

function toMatchPatterns(objects: readonly KubeObject[]): MatchPattern[] {
  return objects.map(toObjectRef).map(({ kind, namespace = '', name }) => ({ kind, namespace, name }));
}

/** Builds the cases for each of the named fixtures that exists. An empty fixture gives a skipped case. */
async function loadFixtureCases(
  { file, has, read }: FixtureFolder,
  names: readonly string[],
  buildFixtureCases: (name: string, objects: KubeObject[]) => Promise<LoadedCase> | LoadedCase | LoadedCase[],
): Promise<LoadedCase[]> {
  const loaded: LoadedCase[] = [];
  for (const name of names.filter(has)) {
    const load = async (): Promise<LoadedCase | LoadedCase[]> => {
      const objects = await read(name);
      return objects.length > 0 ? buildFixtureCases(name, objects) : skipCase({ file, name }, 'it lists no objects');
    };
    loaded.push(...(await loadOrMarkInvalid({ file, name }, load)));
  }
  return loaded;
}

function buildSelectorCase(
  folder: FixtureFolder,
  name: string,
  selectors: Selector[],
  objects: KubeObject[],
): TestCase {
  const resourceSelectors = selectors.flatMap(({ evaluate }) => selectExactly(objects, { evaluate }));
  const matches = name.startsWith(MATCHING) ? toMatchPatterns(objects) : [];
  return folder.buildCase(name, { resourceSelectors }, objects, { matches });
}

function loadAggregateCase(folder: FixtureFolder, name: string, fixtures: string[]): Promise<LoadedCase[]> {
  const { file, spec, read, buildCase } = folder;
  return loadOrMarkInvalid({ file, name }, async () => {
    const { aggregatedSelection } = spec;
    const objects = (await Promise.all(fixtures.map(read))).flat();
    const matches = toMatchPatterns(await read(MATCHING));
    return buildCase(name, { resourceSelectors: selectExactly(objects), aggregatedSelection }, objects, { matches });
  });
}

/** As in k8s-cleaner's tests, an object matches if any selector's script says so, whatever kind that selector lists. */
function loadCleanerCases(folder: FixtureFolder): Promise<LoadedCase[]> {
  if (folder.has(RESOURCES)) return loadAggregateCase(folder, RESOURCES, [RESOURCES]);
  return loadFixtureCases(folder, [MATCHING, NON_MATCHING], async (name, objects) => {
    const selectorCase = buildSelectorCase(folder, name, folder.spec.resourceSelectors, objects);
    if (name !== MATCHING || !folder.checksTransform) return selectorCase;
    return { ...selectorCase, expected: { ...selectorCase.expected, updated: await folder.read(UPDATED) } };
  });
}

/**
 * Builds a case for each selector with a script for the fixture's type, so every such script must give the expected
 * answer.
 */
async function loadSelectorCases(folder: FixtureFolder): Promise<LoadedCase[]> {
  const { file, spec } = folder;
  const cases = await loadFixtureCases(folder, [MATCHING, NON_MATCHING], (name, objects) => {
    const runs = spec.resourceSelectors
      .map((selector, index) => ({ selector, index, ownObjects: objects.filter((it) => isOfType(selector, it)) }))
      .filter(({ selector, ownObjects }) => selector.evaluate && ownObjects.length > 0);
    if (runs.length === 0 && !spec.aggregatedSelection) {
      return skipCase({ file, name }, 'no selector has a script for the type of these objects');
    }
    return runs.map(({ selector, index, ownObjects }) =>
      buildSelectorCase(folder, runs.length > 1 ? `${name}, selector ${index + 1}` : name, [selector], ownObjects),
    );
  });
  if (!spec.aggregatedSelection) return cases;
  return [...cases, ...(await loadAggregateCase(folder, 'aggregatedSelection', [MATCHING, NON_MATCHING]))];
}

async function loadHealthCases(folder: FixtureFolder): Promise<LoadedCase[]> {
  const { evaluateHealth, resourceSelectors } = folder.spec;
  const healthByFixture = new Map<string, CaseExpectation['health']>(HEALTH_FIXTURES);
  return loadFixtureCases(folder, [...healthByFixture.keys()], (name, objects) => {
    const spec = {
      resourceSelectors: selectExactly(objects, { health: resourceSelectors[0]?.health }),
      evaluateHealth,
    };
    return folder.buildCase(name, spec, objects, { health: healthByFixture.get(name) });
  });
}

interface FolderLayout {
  kind: string;
  /** These are the fixture files whose names state an expectation. */
  fixtures: readonly string[];
  loadCases(folder: FixtureFolder): Promise<LoadedCase[]>;
}

/** The layouts, by the name of the policy file that marks a folder as having one. */
export const FOLDER_LAYOUTS: ReadonlyMap<string, FolderLayout> = new Map([
  ['cleaner.yaml', { kind: 'Cleaner', fixtures: [MATCHING, NON_MATCHING], loadCases: loadCleanerCases }],
  ['eventsource.yaml', { kind: 'EventSource', fixtures: [MATCHING, NON_MATCHING], loadCases: loadSelectorCases }],
  ['classifier.yaml', { kind: 'Classifier', fixtures: [MATCHING, NON_MATCHING], loadCases: loadSelectorCases }],
  [
    'healthcheck.yaml',
    { kind: 'HealthCheck', fixtures: HEALTH_FIXTURES.map(([name]) => name), loadCases: loadHealthCases },
  ],
]);

/** Loads the cases of the folder that contains the policy `file`. */
export async function loadFolder(
  file: string,
  layout: FolderLayout,
  callbacks: SuiteLoadCallbacks,
): Promise<LoadedCase[]> {
  const has = (fixture: string): boolean => {
    callbacks.onInput?.(resolveBeside(file, fixture));
    return existsSync(resolveBeside(file, fixture));
  };
  const skip = (message: string): LoadedCase[] => [skipCase({ file, name: layout.kind }, message)];
  callbacks.onInput?.(file);
  const isCleanerUnder = (name: string): boolean =>
    layout.kind === 'Cleaner' && resolve(file).split(sep).includes(name);
  const hasAggregateFixture = layout.kind === 'Cleaner' && has(RESOURCES);
  if (!hasAggregateFixture && (isCleanerUnder('validate_aggregatedselection') || !layout.fixtures.some(has))) {
    // Other tools use these file names too, so only a Sveltos document is reported as skipped.
    return decodeText(await readInput(file)).text.includes('projectsveltos.io/')
      ? skip('its folder has no fixtures')
      : [];
  }

  const definitions = await loadDefinitions([file], { onWarning: callbacks.onWarning });
  const definition = definitions.find(({ kind }) => kind === layout.kind);
  if (!definition) throw new MoonsieveError('Invalid', `holds no ${layout.kind}`, { file });
  const replaceSpec = (part: SelectionSpec): Definition => {
    const spec = { ...part, upstream: definition.spec.upstream };
    return { ...definition, spec, hash: hashSelection(spec, definition.impersonate) };
  };
  return layout.loadCases({
    file,
    spec: definition.spec,
    has,
    checksTransform: layout.kind === 'Cleaner' && (has(UPDATED) || isCleanerUnder('validate_transform')),
    async read(fixture) {
      return has(fixture) ? readFixture(resolveBeside(file, fixture), callbacks) : [];
    },
    buildCase: (name, spec, objects, expected) => ({ file, name, definition: replaceSpec(spec), objects, expected }),
  });
}
