import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { getActionTransform, requireLocalRun } from '../../engine/action-preview.ts';
import { findAggregateScript } from '../../engine/selection-state.ts';
import { resolvePolicyPath } from '../../files/bundled-policies.ts';
import { findDefinitions, type LoadedDefinition } from '../../files/definitions.ts';
import { type Document, narrowOrigin, readDocuments } from '../../files/documents.ts';
import { dropDuplicates, type ManifestEntry, parseEntry, unpackObjects } from '../../files/manifest-entry.ts';
import { overrideParameters } from '../../files/parameters.ts';
import { parseDefinition } from '../../kinds/parse.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { listExceptions } from '../../model/exception.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { FieldPath, Origin } from '../../model/origin.ts';
import { listModules, listScripts } from '../../model/selection.ts';
import { describeTypes, readType } from '../../model/type-match.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import {
  type CaseHeading,
  type LoadedCase,
  loadOrMarkInvalid,
  type SuiteLoadCallbacks,
  type TestCase,
  type TrialInput,
} from '../suites/case.ts';
import { isOfType, readFixtureEntries, resolveBeside } from '../suites/fixtures.ts';
import { isLogOf } from '../trial-logs.ts';
import { caseSchema, testFileSchema } from './test-file-schema.ts';

// Loads moonsieve's own *.test.yaml files as test cases, with the policy and the fixtures that they name.

/** A test file whose policy has been read. Its cases are not validated yet. */
export interface TestFile extends Omit<z.output<typeof testFileSchema>, 'definition'> {
  file: string;
  origin: Origin;
  definition: Definition;
  /** The origin of the policy's own document. */
  policyOrigin: Origin;
  exceptions: Definition[];
}

export function isTestFile(path: string): boolean {
  return /\.test\.ya?ml$/i.test(path);
}

/** Returns the path of the test file that is named after a policy file, whether or not it exists. */
export function getTestFilePath(policy: string): string {
  const stem = policy.replace(/\.[^./\\]+$/, '');
  return existsSync(`${stem}.test.yml`) ? `${stem}.test.yml` : `${stem}.test.yaml`;
}

/** Picks the definition that the test file names in `definition`, or the only one if it names none. Throws Invalid. */
function pickDefinition(definitions: readonly Definition[], name: string | undefined, origin: Origin): Definition {
  const [first, second] = definitions.filter((it) => [undefined, it.name, definitionId(it)].includes(name));
  if (first && !second) return first;
  const fault = name === undefined ? 'is required' : `${JSON.stringify(name)} is ${first ? 'ambiguous' : 'not there'}`;
  const message = `${fault}: the policy holds ${definitions.map(definitionId).join(', ')}`;
  throw createInvalidError([{ path: ['definition'], message }], origin);
}

/** Validates everything but the cases, and reads the policy. Throws Invalid. */
export async function openTestFile(
  file: string,
  documents: Document[],
  callbacks: SuiteLoadCallbacks,
): Promise<TestFile> {
  const [document, second] = documents;
  if (!document) throw new MoonsieveError('Invalid', 'is empty: a test file has a policy and cases', { file });
  if (second)
    throw createInvalidError([{ path: [], message: 'a test file is one document: move this one out' }], second.origin);
  const { value, origin } = document;
  const fields = validate(testFileSchema, value, origin);
  const policy = resolvePolicyPath(resolveBeside(file, fields.policy), fields.policy);
  callbacks.onInput?.(policy);
  const { luaPath, onWarning } = callbacks;
  const loaded = await findDefinitions([policy], { kind: fields.kind, luaPath, onWarning }).catch((error: unknown) => {
    // The error may suggest the flag --kind, which in a test file is the field `kind`.
    throw createInvalidError([{ path: ['policy'], message: describeError(error).replace('--kind', '`kind`') }], origin);
  });
  const definitions = loaded.map((it) => it.definition);
  const definition = requireLocalRun(
    pickDefinition(
      definitions.filter(({ exception }) => !exception),
      fields.definition,
      origin,
    ),
  );
  for (const { place } of [...listScripts(definition.spec), ...listModules(definition.spec)]) {
    if (place && place.file !== policy) callbacks.onInput?.(place.file);
  }
  const policyOrigin = (loaded[definitions.indexOf(definition)] as LoadedDefinition).origin;
  const test = {
    ...fields,
    file,
    origin,
    definition,
    policyOrigin,
    exceptions: listExceptions(definitions),
  };
  return { ...test, definition: setParameters(test, fields.parameters, ['parameters']) };
}

/** Returns the policy with the parameters that stand at `path` in the test file. Throws Invalid for one that it lacks. */
export function setParameters(
  { definition, origin, policyOrigin }: TestFile,
  given: object | undefined,
  path: FieldPath,
): Definition {
  if (!given || Object.keys(given).length === 0) return definition;
  const { name, document, spec } = definition;
  const parameters = overrideParameters({ name, parameters: spec.parameters ?? {} }, given as JsonObject, origin, path);
  return parseDefinition({ ...document, spec: { ...(document.spec as JsonObject), parameters } }, policyOrigin);
}

/** If a case would pass whatever the policy's scripts say, returns why. Such a case tests nothing, and is refused. */
function explainPointlessCase({ definition: { spec }, objects }: TrialInput): string | undefined {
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

async function loadCase(
  test: TestFile,
  index: number,
  heading: CaseHeading,
  callbacks: SuiteLoadCallbacks,
): Promise<TestCase> {
  const { origin, exceptions } = test;
  const toCasePath = (...path: FieldPath): FieldPath => ['cases', index, ...path];
  const createError = (path: FieldPath, message: string): MoonsieveError =>
    createInvalidError([{ path, message }], origin);
  const rawCase = test.cases[index];
  const fields = validate(caseSchema, rawCase, origin, toCasePath());
  const { now = test.now, kubernetesVersion = test.kubernetesVersion, cluster = test.cluster } = fields;
  const definition = setParameters(test, fields.parameters, toCasePath('parameters'));
  if (definition.spec.classifier?.versionConstraints && kubernetesVersion === undefined) {
    throw createError(toCasePath('kubernetesVersion'), 'is required, since the Classifier has version constraints');
  }
  if (fields.updated && !(definition.transform ?? getActionTransform(definition))) {
    throw createError(toCasePath('updated'), 'needs a Cleaner or an Action with a transform');
  }

  const readObjects = async (field: 'objects' | 'updated'): Promise<KubeObject[]> => {
    const entries: ManifestEntry[][] = [];
    // The objects are taken from the raw case, because validation reorders keys, which a script's `pairs` would show.
    const items = (rawCase as Partial<Record<typeof field, (string | KubeObject)[]>>)[field] ?? [];
    for (const [position, item] of items.entries()) {
      const path = toCasePath(field, position);
      entries.push(
        typeof item === 'string'
          ? await readFixtureEntries(resolveBeside(test.file, item), callbacks).catch((error: unknown) => {
              throw createError(path, describeError(error));
            })
          : unpackObjects(item, narrowOrigin(origin, path)),
      );
    }
    return dropDuplicates(entries.flat()).map(parseEntry);
  };
  const objects = await readObjects('objects');
  const { logs } = fields;
  if (!logs && definition.spec.resourceSelectors.some(({ logSource }) => logSource)) {
    throw createError(toCasePath('logs'), 'is required, since the policy has a logSource: write `logs: []` for none');
  }
  const stray = logs?.findIndex((log) => !objects.some((object) => isLogOf(log, object))) ?? -1;
  if (stray >= 0) throw createError(toCasePath('logs', stray), 'the case has no Pod of that name with that container');
  const trial = { definition, objects, logs, now, kubernetesVersion, cluster, exceptions };
  const problem = explainPointlessCase(trial);
  if (problem) throw createError(toCasePath('objects'), problem);
  const { matches, excepted, filtered, classification, error } = fields;
  const updated = fields.updated && (await readObjects('updated'));
  return { ...heading, ...trial, expected: { matches, excepted, filtered, classification, updated, error } };
}

/** A file such as `deployment.test.yaml` may be no test at all, but the manifest for an environment called test. */
function isManifest(value: Json): boolean {
  return isJsonObject(value) && 'apiVersion' in value && !('cases' in value || 'policy' in value);
}

/** Loads the cases of a *.test.yaml. A file that has only Kubernetes manifests gives none. */
export async function loadTestFile(file: string, callbacks: SuiteLoadCallbacks): Promise<LoadedCase[]> {
  callbacks.onInput?.(file);
  const documents = await readDocuments(file, { uniqueKeys: true });
  if (documents.length > 0 && documents.every(({ value }) => isManifest(value))) return [];
  const test = await openTestFile(file, documents, callbacks);
  if (test.cases.length === 0)
    throw createInvalidError([{ path: ['cases'], message: 'needs at least one case' }], test.origin);
  const loaded: LoadedCase[] = [];
  for (const [index, rawCase] of test.cases.entries()) {
    const name = isJsonObject(rawCase) && typeof rawCase.name === 'string' ? rawCase.name : `case ${index + 1}`;
    const heading = { file, line: test.origin.field(['cases', index]).line, name };
    loaded.push(...(await loadOrMarkInvalid(heading, () => loadCase(test, index, heading, callbacks))));
  }
  return loaded;
}
