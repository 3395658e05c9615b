import { z } from 'zod';
import { requireLocalRun } from '../engine/action-preview.ts';
import { Engine, type SelectOptions } from '../engine/engine.ts';
import { listBundledPolicies, listPackNames, suggestBundledNames } from '../files/bundled-policies.ts';
import { loadDefinitions } from '../files/definitions.ts';
import { dropDuplicates, parseEntry, unpackObjects } from '../files/manifest-entry.ts';
import { resolveDocuments, type WrittenDocument } from '../files/resolve.ts';
import { recallOrigin } from '../kinds/document-origins.ts';
import { parseDefinition } from '../kinds/parse.ts';
import type { DefinitionDocument, DocumentOfKind, ResourceSelector } from '../kinds/typed-documents.ts';
import { type Definition } from '../model/definition.ts';
import { describeError, MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { NO_ORIGIN, type Origin } from '../model/origin.ts';
import { type Result, toPublicResult } from '../model/public-result.ts';
import { shorten } from '../model/text.ts';
import { readType } from '../model/type-match.ts';
import { validate } from '../model/validate.ts';
import { clusterSchema, kubernetesVersionSchema, logsSchema } from './layouts/test-file-schema.ts';
import type { TrialLog } from './suites/case.ts';
import { objectSchema } from './suites/fixtures.ts';
import { runTrial } from './trial.ts';

// The `evaluate` function of `moonsieve/policy`, by which a program or a unit test runs a policy on objects of its own.

export interface EvaluateOptions {
  /** Scripts see this time. By default it is that of the call. */
  now?: Date;
  /** This is `ms.cluster.version`, and a Classifier's constraints are checked against it, such as `v1.34.3`. */
  kubernetesVersion?: string;
  /** Scripts see this name and these labels in `ms.cluster`. */
  cluster?: { name?: string; labels?: Record<string, string> };
  /** A Cleaner's `logSource` reads these. */
  logs?: readonly TrialLog[];
  /** These Exceptions apply if they name the policy. */
  exceptions?: readonly DefinitionDocument[];
}

const argumentsSchema = z.object({
  objects: z.array(objectSchema),
  options: z.strictObject({
    now: z.date('must be a valid Date').optional(),
    kubernetesVersion: kubernetesVersionSchema.optional(),
    cluster: clusterSchema.optional(),
    logs: logsSchema.optional(),
    exceptions: z.array(z.unknown()).optional(),
  }),
});

const SCRIPT = 'script';
const SCRIPT_ORIGIN: Origin = { field: () => ({}), script: () => ({ file: SCRIPT, line: 1 }) };

/** This is kept between calls, since its process takes far longer to start than a policy to run. It keeps no program alive. */
let engine: Engine | undefined;

/** The objects are copied because the caller may change an object for the next call before this one has ended. */
function copyObjects(objects: readonly object[]): KubeObject[] {
  try {
    return JSON.parse(JSON.stringify(objects)) as KubeObject[];
  } catch (error) {
    throw new MoonsieveError('Invalid', `objects: must be plain JSON: ${describeError(error)}`);
  }
}

async function parseDocument(value: unknown, origin: Origin = recallOrigin(value)): Promise<Definition> {
  const options = { allowsMissingModules: origin === SCRIPT_ORIGIN };
  const [resolved] = (await resolveDocuments([{ value: value as Json, origin }], options)) as [WrittenDocument];
  return parseDefinition(resolved.value, resolved.origin);
}

function wrapScriptInSelection(lua: string, objects: readonly KubeObject[]): Promise<Definition> {
  // A selector without a script matches everything.
  if (lua.trim() === '') throw new MoonsieveError('Invalid', 'the script is empty');
  if (objects.length === 0) throw new MoonsieveError('Invalid', 'a script needs at least one object to run on');
  const types = new Map(objects.map((object) => [`${object.apiVersion} ${object.kind}`, readType(object)]));
  const spec = { resourceSelectors: Array.from(types.values(), (type) => ({ ...type, evaluate: lua })) };
  const document = { apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: SCRIPT }, spec };
  return parseDocument(document, SCRIPT_ORIGIN);
}

/** Matches one line that defines no function and ends like a file name, or that has none of Lua's punctuation. */
const NAME_OR_PATH = /^(?:(?!.*\bfunction\b).*\.(?:ya?ml|json|lua)|[^\n(){}=]+)$/i;

async function readBundledPolicy(name: string): Promise<Definition> {
  const file = listBundledPolicies().get(name);
  if (file) return (await loadDefinitions([file]))[0] as Definition;
  if (listPackNames().includes(name)) {
    throw new MoonsieveError('Invalid', `${name} is a pack, and evaluate runs one policy: pass each that load() gives`);
  }
  const fault = `${JSON.stringify(shorten(name))} is neither Lua nor a bundled policy`;
  const advice = 'to run a file or a folder, pass what load() gives for it';
  throw new MoonsieveError('Invalid', `${fault}: ${advice}\n${suggestBundledNames(name)}`);
}

async function readPolicy(policy: unknown, objects: readonly KubeObject[]): Promise<Definition> {
  if (Array.isArray(policy)) {
    throw new MoonsieveError(
      'Invalid',
      'evaluate runs one policy, and was given an array: pass one of those that load() gives',
    );
  }
  if (typeof policy !== 'string') return requireLocalRun(await parseDocument(policy));
  return NAME_OR_PATH.test(policy.trim()) ? readBundledPolicy(policy.trim()) : wrapScriptInSelection(policy, objects);
}

/**
 * Runs a policy on objects, with a worker's engine and default limits. A string is the name of a bundled policy, or Lua
 * that defines `evaluate` for objects of any kind. An Action on matches is previewed, and writes nothing. A script's failure
 * is a Failed result, and an argument that is at fault rejects as Invalid.
 */
export async function evaluate<Kind extends string>(
  policy: ResourceSelector | DocumentOfKind<Kind> | string,
  objects: readonly object[],
  options: EvaluateOptions = {},
): Promise<Result> {
  validate(argumentsSchema, { objects, options });
  const entries = copyObjects(objects).flatMap((object, index) =>
    unpackObjects(object, { ...NO_ORIGIN, field: () => ({ file: `objects[${index}]` }) }),
  );
  const copies = dropDuplicates(entries).map(parseEntry);
  const definition = await readPolicy(policy, copies);
  if (definition.spec.classifier?.versionConstraints && options.kubernetesVersion === undefined) {
    throw new MoonsieveError('Invalid', 'the Classifier has version constraints: give the option kubernetesVersion');
  }
  const exceptions = await Promise.all((options.exceptions ?? []).map((document) => parseDocument(document)));
  if (definition.exception || exceptions.some(({ exception }) => !exception)) {
    throw new MoonsieveError(
      'Invalid',
      'the first argument is the policy, and the option exceptions has only Exceptions',
    );
  }
  engine ??= new Engine();
  const output: SelectOptions = {
    onPrint: (_index, text) => console.error('[%s] %s', definition.name, text),
  };
  const { result } = await runTrial(engine, { ...options, definition, exceptions, objects: copies }, output);
  return toPublicResult(result);
}
