import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { HEALTH_FILE, inferTypeFromPath } from '../../files/argocd.ts';
import { readDocuments } from '../../files/documents.ts';
import { isFolder } from '../../files/folders.ts';
import { readLuaFile } from '../../files/lua-file.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import { readType } from '../../model/type-match.ts';
import { validate } from '../../model/validate.ts';
import { type LoadContext, type Loaded, orInvalid, skipped } from '../case.ts';
import { besides, readFixture } from '../fixtures.ts';

export const HEALTH_TEST_FILE = 'health_test.yaml';

const ROOT = 'resource_customizations';

/** A mapping as Go decodes it into a struct: a key's case does not matter, and unknown keys are ignored. */
function struct<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const spelt = (key: string): string =>
    Object.keys(shape).find((known) => known.toLowerCase() === key.toLowerCase()) ?? key;
  const respell = (value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).map(([key, it]) => [spelt(key), it])) : value;
  return z.preprocess(respell, z.object(shape));
}

const text = z
  .union([z.string(), z.number(), z.boolean()], 'must be a string')
  .nullish()
  .transform((value) => String(value ?? ''));

const fileSchema = struct({ tests: z.array(z.unknown()).nullish() });
const testSchema = struct({ inputPath: z.string().min(1), healthStatus: struct({ status: text, message: text }) });

/** In a folder's name, `_` stands for any text. */
function fits(name: string, wanted: string): boolean {
  const parts = name.split('_').map((part) => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(wanted);
}

/** The script that Argo CD picks for `[group, kind]`: that of the exact folder, or else of the first wildcard. */
function lookUp(root: string, key: readonly string[]): string | undefined {
  const exact = join(root, ...key, HEALTH_FILE);
  if (existsSync(exact)) return exact;
  let folders = [root];
  for (const part of key) {
    folders = folders.filter(isFolder).flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => (name.includes('_') ? fits(name, part) : name === part))
        .map((name) => join(folder, name)),
    );
  }
  return folders
    .sort()
    .map((folder) => join(folder, HEALTH_FILE))
    .find((script) => existsSync(script));
}

/** The fixture's type decides, and not the folder that the test is in, unless that folder stands alone. */
function scriptFor(testFile: string, key: readonly string[]): string {
  const own = besides(testFile, HEALTH_FILE);
  const parent = basename(resolve(testFile, '../..'));
  const root = join(dirname(testFile), parent === ROOT ? '..' : '../..');
  const isArgo = basename(resolve(root)) === ROOT;
  const found = isArgo || parent.includes('.') || inferTypeFromPath(own) ? lookUp(root, key) : undefined;
  if (found) return resolve(found) === resolve(own) ? own : found;
  if (!isArgo) return own;
  const message = `Argo CD would find no ${HEALTH_FILE} for the fixture's type, ${key.join('/')}`;
  throw new MoonsieveError('Invalid', message, { file: testFile });
}

/** Argo CD's tests run the script on a terminating object too, which on a cluster is only "Pending deletion". */
function judgingTerminating(definition: Definition): Definition {
  const resourceSelectors = definition.spec.resourceSelectors.map(
    (selector): Selector => ({ ...selector, includeDeletingResources: true }),
  );
  return { ...definition, spec: { ...definition.spec, resourceSelectors } };
}

/** The cases of a health_test.yaml. */
export async function loadHealthTests(file: string, context: LoadContext): Promise<Loaded[]> {
  context.onInput?.(file);
  const [document] = await readDocuments(file);
  const tests = document && validate(fileSchema, document.value, document.origin).tests;
  if (!document || !tests?.length) return [skipped({ file, name: HEALTH_TEST_FILE }, 'it lists no tests')];
  const { origin } = document;

  const definitions = new Map<string, Definition>();
  const definitionFor = async (object: KubeObject): Promise<Definition> => {
    const { group, kind } = readType(object);
    const key = [group, kind].filter(Boolean);
    const type = key.join('/');
    const known = definitions.get(type);
    if (known) return known;
    const script = scriptFor(file, key);
    context.onInput?.(script);
    const definition = judgingTerminating((await readLuaFile(script, type)).definition);
    definitions.set(type, definition);
    return definition;
  };

  const loaded: Loaded[] = [];
  for (const [index, written] of tests.entries()) {
    const heading = { file, line: origin.field(['tests', index]).line, name: `test ${index + 1}` };
    const load = async (): Promise<Loaded[]> => {
      const { inputPath, healthStatus } = validate(testSchema, written, origin, ['tests', index]);
      const named = { ...heading, name: inputPath };
      return orInvalid(named, async () => {
        const fixture = besides(file, inputPath);
        // Argo CD reads no further than the first document.
        const [object] = await readFixture(fixture, context);
        if (!object) throw new MoonsieveError('Invalid', 'holds no object', { file: fixture });
        const expected = { matches: [{ health: healthStatus.status, message: healthStatus.message }] };
        return { ...named, definition: await definitionFor(object), objects: [object], expected };
      });
    };
    loaded.push(...(await orInvalid(heading, load)));
  }
  return loaded;
}
