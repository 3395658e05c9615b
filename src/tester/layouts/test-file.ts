import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { findAggregateScript } from '../../engine/tally.ts';
import { resolvePolicyPath } from '../../files/bundled.ts';
import { loadDefinitions } from '../../files/definitions.ts';
import { type Document, narrowOrigin } from '../../files/document.ts';
import { readDocuments } from '../../files/documents.ts';
import { dropRepeats, type ManifestEntry, parseEntry, unpackObjects } from '../../files/objects.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { FieldPath, Origin } from '../../model/origin.ts';
import { describeTypes, readType } from '../../model/type-match.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { type Case, type Heading, type LoadContext, type Loaded, orInvalid, type Trial } from '../case.ts';
import { besides, isOfType, readFixtureEntries } from '../fixtures.ts';
import { getActionTransform, requireLocalRun } from '../local-run.ts';
import { caseSchema, testFileSchema } from '../test-schema.ts';

export interface TestFile extends Omit<z.output<typeof testFileSchema>, 'definition'> {
  file: string;
  origin: Origin;
  definition: Definition;
}

export function isTestFile(path: string): boolean {
  return /\.test\.ya?ml$/i.test(path);
}

/** The test file that is named after a policy, whether or not it is there. */
export function testFileOf(policy: string): string {
  const stem = policy.replace(/\.[^./\\]+$/, '');
  return existsSync(`${stem}.test.yml`) ? `${stem}.test.yml` : `${stem}.test.yaml`;
}

function pick(definitions: readonly Definition[], name: string | undefined, origin: Origin): Definition {
  const [only, other] = definitions.filter((it) => [undefined, it.name, definitionId(it)].includes(name));
  if (only && !other) return only;
  const fault = name === undefined ? 'is required' : `${JSON.stringify(name)} is ${only ? 'ambiguous' : 'not there'}`;
  const message = `${fault}: the policy holds ${definitions.map(definitionId).join(', ')}`;
  throw createInvalidError([{ path: ['definition'], message }], origin);
}

/** Validates all but the cases, and reads the policy. Throws Invalid. */
export async function openTestFile(file: string, documents: Document[], context: LoadContext): Promise<TestFile> {
  const [document, second] = documents;
  if (!document) throw new MoonsieveError('Invalid', 'is empty: a test file has a policy and cases', { file });
  if (second)
    throw createInvalidError([{ path: [], message: 'a test file is one document: move this one out' }], second.origin);
  const { value, origin } = document;
  const fields = validate(testFileSchema, value, origin);
  const policy = resolvePolicyPath(besides(file, fields.policy), fields.policy);
  context.onInput?.(policy);
  const definitions = await loadDefinitions([policy], { kind: fields.kind, onWarning: context.onWarning }).catch(
    (error: unknown) => {
      // What is a flag on the command line is a field here.
      throw createInvalidError(
        [{ path: ['policy'], message: describeError(error).replace('--kind', '`kind`') }],
        origin,
      );
    },
  );
  return { ...fields, file, origin, definition: requireLocalRun(pick(definitions, fields.definition, origin)) };
}

/** Why a case would pass whatever the policy's scripts say, if it would. */
function vacuity({ definition: { spec }, objects }: Trial): string | undefined {
  const selectors = spec.resourceSelectors;
  if (objects.some((object) => selectors.some((selector) => isOfType(selector, object)))) return undefined;
  if (objects.length === 0) {
    return findAggregateScript(spec) || spec.classifier
      ? undefined
      : 'there are none, so the policy has nothing to judge';
  }
  const selected = describeTypes(selectors) || 'no objects';
  return `the policy selects ${selected}, and the case has only ${describeTypes(objects.map(readType))}`;
}

async function loadCase(test: TestFile, index: number, heading: Heading, context: LoadContext): Promise<Case> {
  const { definition, origin } = test;
  const at = (...path: FieldPath): FieldPath => ['cases', index, ...path];
  const refuse = (path: FieldPath, message: string): MoonsieveError => createInvalidError([{ path, message }], origin);
  const written = test.cases[index];
  const fields = validate(caseSchema, written, origin, at());
  const { now = test.now, kubernetesVersion = test.kubernetesVersion } = fields;
  if (definition.spec.classifier?.versionConstraints && kubernetesVersion === undefined) {
    throw refuse(at('kubernetesVersion'), 'is required, since the Classifier has version constraints');
  }
  if (fields.updated && !(definition.transform ?? getActionTransform(definition))) {
    throw refuse(at('updated'), 'needs a Cleaner or an Action with a transform');
  }

  const readObjects = async (field: 'objects' | 'updated'): Promise<KubeObject[]> => {
    const entries: ManifestEntry[][] = [];
    // As written, since validation reorders keys, and a script's `pairs` would show it.
    const items = (written as Partial<Record<typeof field, (string | KubeObject)[]>>)[field] ?? [];
    for (const [position, item] of items.entries()) {
      const path = at(field, position);
      entries.push(
        typeof item === 'string'
          ? await readFixtureEntries(besides(test.file, item), context).catch((error: unknown) => {
              throw refuse(path, describeError(error));
            })
          : unpackObjects(item, narrowOrigin(origin, path)),
      );
    }
    return dropRepeats(entries.flat()).map(parseEntry);
  };
  const objects = await readObjects('objects');
  const trial = { definition, objects, now, kubernetesVersion };
  const vacuous = vacuity(trial);
  if (vacuous) throw refuse(at('objects'), vacuous);
  const { matches, filtered, classification, error } = fields;
  const updated = fields.updated && (await readObjects('updated'));
  return { ...heading, ...trial, expected: { matches, filtered, classification, updated, error } };
}

/** `deployment.test.yaml` may be the manifest for an environment called test. */
function isManifest(value: Json): boolean {
  return isJsonObject(value) && 'apiVersion' in value && !('cases' in value || 'policy' in value);
}

/** The cases of a `*.test.yaml`. */
export async function loadTestFile(file: string, context: LoadContext): Promise<Loaded[]> {
  context.onInput?.(file);
  const documents = await readDocuments(file, { uniqueKeys: true });
  if (documents.length > 0 && documents.every(({ value }) => isManifest(value))) return [];
  const test = await openTestFile(file, documents, context);
  if (test.cases.length === 0)
    throw createInvalidError([{ path: ['cases'], message: 'needs at least one case' }], test.origin);
  const loaded: Loaded[] = [];
  for (const [index, written] of test.cases.entries()) {
    const name = isJsonObject(written) && typeof written.name === 'string' ? written.name : `case ${index + 1}`;
    const heading = { file, line: test.origin.field(['cases', index]).line, name };
    loaded.push(...(await orInvalid(heading, () => loadCase(test, index, heading, context))));
  }
  return loaded;
}
