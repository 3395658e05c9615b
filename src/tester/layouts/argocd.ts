import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { HEALTH_FILE, inferTypeFromPath } from '../../files/argocd.ts';
import { type LoadedDefinition, readDefinitions } from '../../files/definitions.ts';
import { readDocuments } from '../../files/documents.ts';
import { isFolder } from '../../files/folders.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import { readType } from '../../model/type-match.ts';
import { validate } from '../../model/validate.ts';
import { type LoadedCase, loadOrMarkInvalid, type SuiteLoadCallbacks, skipCase } from '../suites/case.ts';
import { readFixture, resolveBeside } from '../suites/fixtures.ts';

// Loads Argo CD's health_test.yaml files as test cases. Each test names a fixture, and the health status and message
// that a health.lua must give for it.

export const HEALTH_TEST_FILE = 'health_test.yaml';

const CUSTOMIZATIONS_FOLDER = 'resource_customizations';

/** Builds a schema that reads a mapping as Go reads a struct: keys may be in any case, and unknown keys are ignored. */
function buildGoStructSchema<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const findKnownKey = (key: string): string =>
    Object.keys(shape).find((known) => known.toLowerCase() === key.toLowerCase()) ?? key;
  const normalizeKeys = (value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).map(([key, it]) => [findKnownKey(key), it])) : value;
  return z.preprocess(normalizeKeys, z.object(shape));
}

const textSchema = z
  .union([z.string(), z.number(), z.boolean()], 'must be a string')
  .nullish()
  .transform((value) => String(value ?? ''));

const fileSchema = buildGoStructSchema({ tests: z.array(z.unknown()).nullish() });
const testSchema = buildGoStructSchema({
  inputPath: z.string().min(1),
  healthStatus: buildGoStructSchema({ status: textSchema, message: textSchema }),
});

/** Says whether a folder's name matches an API group or a kind. In the folder's name, `_` is a wildcard. */
function matchesWildcard(name: string, groupOrKind: string): boolean {
  const parts = name.split('_').map((part) => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(groupOrKind);
}

/**
 * Finds the script that Argo CD uses for `[group, kind]`: that of the exact folder, or else of the first wildcard
 * match.
 */
function findHealthScript(root: string, key: readonly string[]): string | undefined {
  const exact = join(root, ...key, HEALTH_FILE);
  if (existsSync(exact)) return exact;
  let folders = [root];
  for (const part of key) {
    folders = folders.filter(isFolder).flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => (name.includes('_') ? matchesWildcard(name, part) : name === part))
        .map((name) => join(folder, name)),
    );
  }
  return folders
    .sort()
    .map((folder) => join(folder, HEALTH_FILE))
    .find((script) => existsSync(script));
}

/**
 * Chooses the health.lua for a fixture. As in Argo CD, the fixture's type decides, and not the folder of the test.
 * Outside a resource_customizations tree, the script beside the test file is the fallback.
 */
function chooseHealthScript(testFile: string, key: readonly string[]): string {
  const siblingScript = resolveBeside(testFile, HEALTH_FILE);
  const parent = basename(resolve(testFile, '../..'));
  const root = join(dirname(testFile), parent === CUSTOMIZATIONS_FOLDER ? '..' : '../..');
  const isArgo = basename(resolve(root)) === CUSTOMIZATIONS_FOLDER;
  const found =
    isArgo || parent.includes('.') || inferTypeFromPath(siblingScript) ? findHealthScript(root, key) : undefined;
  if (found) return resolve(found) === resolve(siblingScript) ? siblingScript : found;
  if (!isArgo) return siblingScript;
  const message = `Argo CD would find no ${HEALTH_FILE} for the fixture's type, ${key.join('/')}`;
  throw new MoonsieveError('Invalid', message, { file: testFile });
}

/**
 * Makes the script run on terminating objects too, as Argo CD's tests do. On a cluster they are just "Pending
 * deletion".
 */
function includeTerminating(definition: Definition): Definition {
  const resourceSelectors = definition.spec.resourceSelectors.map(
    (selector): Selector => ({ ...selector, includeDeletingResources: true }),
  );
  return { ...definition, spec: { ...definition.spec, resourceSelectors } };
}

export async function loadHealthTests(file: string, callbacks: SuiteLoadCallbacks): Promise<LoadedCase[]> {
  callbacks.onInput?.(file);
  const [document] = await readDocuments(file);
  const tests = document && validate(fileSchema, document.value, document.origin).tests;
  if (!document || !tests?.length) return [skipCase({ file, name: HEALTH_TEST_FILE }, 'it lists no tests')];
  const { origin } = document;

  const definitions = new Map<string, Definition>();
  const loadDefinitionFor = async (object: KubeObject): Promise<Definition> => {
    const { group, kind } = readType(object);
    const key = [group, kind].filter(Boolean);
    const type = key.join('/');
    const known = definitions.get(type);
    if (known) return known;
    const script = chooseHealthScript(file, key);
    callbacks.onInput?.(script);
    const [loaded] = (await readDefinitions(script, { kind: type })) as [LoadedDefinition];
    const definition = includeTerminating(loaded.definition);
    definitions.set(type, definition);
    return definition;
  };

  const loaded: LoadedCase[] = [];
  for (const [index, rawTest] of tests.entries()) {
    const heading = { file, line: origin.field(['tests', index]).line, name: `test ${index + 1}` };
    const load = async (): Promise<LoadedCase[]> => {
      const { inputPath, healthStatus } = validate(testSchema, rawTest, origin, ['tests', index]);
      const named = { ...heading, name: inputPath };
      return loadOrMarkInvalid(named, async () => {
        const fixture = resolveBeside(file, inputPath);
        // Argo CD reads only the first document of a fixture.
        const [object] = await readFixture(fixture, callbacks);
        if (!object) throw new MoonsieveError('Invalid', 'holds no object', { file: fixture });
        const expected = { matches: [{ health: healthStatus.status, message: healthStatus.message }] };
        return { ...named, definition: await loadDefinitionFor(object), objects: [object], expected };
      });
    };
    loaded.push(...(await loadOrMarkInvalid(heading, load)));
  }
  return loaded;
}
