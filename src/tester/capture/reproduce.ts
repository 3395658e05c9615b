import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '../../engine/engine.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { stringifyExactJson } from '../../model/exact-json.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { describeObject, type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import type { Result } from '../../model/result.ts';
import { LAST_APPLIED } from '../../secrets/find-secrets.ts';
import { maskObject } from '../../secrets/masking.ts';
import { isCredential } from '../credentials.ts';
import type { TrialInput } from '../suites/case.ts';
import { runTrial, type TrialResult } from '../trial.ts';

// Turns live objects into fixtures, without credentials, for which a policy gives the same answer as on the cluster. With
// a lookup or an aggregate script, that depends on other objects, such as the Pod that mounts a ConfigMap, so this file
// also finds the few other objects that the fixture needs.

const MAX_OTHER_OBJECTS = 100;
const TOO_MANY_MESSAGE = `it depends on more than ${MAX_OTHER_OBJECTS} other objects`;

export interface ReproducedResult extends TrialResult {
  /** These are the captured objects, followed by those that their answer depends on. All are safe to commit. */
  fixtures: KubeObject[];
}

/** Blanks the credentials in every `env` list, at any depth and in place. */
function blankCredentials(value: Json | undefined): void {
  if (typeof value !== 'object' || value === null) return;
  const variables = isJsonObject(value) && Array.isArray(value.env) ? value.env.filter(isJsonObject) : [];
  for (const variable of variables) {
    if (typeof variable.name !== 'string' || typeof variable.value !== 'string') continue;
    if (isCredential(variable.name, variable.value)) variable.value = '';
  }
  for (const part of Object.values(value)) blankCredentials(part);
}

/** Empties a Secret's values but keeps its keys, since policies ask which keys it has. */
function blankValues(values: Json): Json | undefined {
  return isJsonObject(values) ? Object.fromEntries(Object.keys(values).map((key) => [key, ''])) : undefined;
}

/** Returns a copy of a live object that is safe to commit: it has no Secret values, and no credentials in `env`. */
function toFixture(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const fixture: KubeObject = { apiVersion, kind, ...structuredClone(maskObject(object, blankValues)) };
  blankCredentials(fixture);
  const { metadata = {} } = fixture;
  // An annotation that copies the manifest, as kubectl's and kapp's do, is dropped because it repeats the `env` lists.
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([key, text]) => key !== LAST_APPLIED && !/"env"\s*:\s*\[/.test(text),
  );
  // An API server never sends empty annotations, and a script may test them for nil.
  if (annotations.length === 0) delete metadata.annotations;
  else metadata.annotations = Object.fromEntries(annotations);
  return fixture;
}

const getKey = (object: KubeObject): string => objectKey(toObjectRef(object));

function createReproductionError(why: string): MoonsieveError {
  return new MoonsieveError('Invalid', `the live verdict cannot be reproduced, so nothing was written: ${why}`);
}

/** Lists what a result says of some objects and of the cluster, in a form that can be compared. */
function listAnswers(result: Result, objects: readonly KubeObject[], withMessages: boolean): unknown[] {
  const { matches, excepted = [], classification, reason, errors } = result;
  if (!matches) return [reason, errors[0]?.line];
  const keys = new Set(objects.map(getKey));
  const answers = [...matches, ...excepted]
    .filter((match) => keys.has(objectKey(match)))
    .map((match) => [objectKey(match), match.health, match.exception, withMessages && match.message]);
  return [...answers, classification?.matching, withMessages && classification?.message];
}

/** Finds a small subset of `objects` that is still sufficient, by dropping ever smaller chunks from the front on. */
async function shrink(
  objects: readonly KubeObject[],
  isSufficient: (rest: readonly KubeObject[]) => Promise<boolean>,
): Promise<readonly KubeObject[]> {
  let kept = objects;
  for (let size = kept.length; size > 0; size = size > 1 ? Math.ceil(size / 2) : 0) {
    for (let start = 0; start < kept.length; ) {
      const rest = kept.toSpliced(start, size);
      if (await isSufficient(rest)) kept = rest;
      else start += size;
      // Each chunk that had to stay contains at least one object that is needed.
      if (start / size > MAX_OTHER_OBJECTS) throw createReproductionError(TOO_MANY_MESSAGE);
    }
  }
  return kept;
}

/**
 * Makes fixtures of a trial's live objects, and of as few `others` as the answer needs. Throws Invalid unless the
 * policy then gives the same answer for each fixture as for the live object.
 */
export async function reproduceResult(
  engine: Engine,
  trial: TrialInput,
  others: readonly KubeObject[],
): Promise<ReproducedResult> {
  // A script sees numbers as Lua has them, while a fixture keeps every digit.
  const run = (objects: readonly KubeObject[]): Promise<TrialResult> =>
    runTrial(engine, { ...trial, objects: JSON.parse(stringifyExactJson([...objects])) as KubeObject[] });
  const live = await run([...trial.objects, ...others]);
  let fixtures = trial.objects.map(toFixture);
  let candidates = others.map(toFixture);
  // Messages are compared with this run's, since a live one may quote a value that a fixture must not contain.
  const masked = await run([...fixtures, ...candidates]);
  const hasSameAnswers = ({ result }: TrialResult): boolean =>
    isDeepStrictEqual(listAnswers(result, fixtures, true), listAnswers(masked.result, fixtures, true));

  // A case expects an answer for every fixture, so an added object may in turn need further objects.
  let observation = await run(fixtures);
  while (!hasSameAnswers(observation)) {
    const needed = await shrink(candidates, async (rest) => hasSameAnswers(await run([...fixtures, ...rest])));
    if (needed.length === 0) throw createReproductionError('the policy gives different answers for the same objects');
    fixtures = [...fixtures, ...needed];
    candidates = candidates.filter((object) => !needed.includes(object));
    if (fixtures.length - trial.objects.length > MAX_OTHER_OBJECTS) throw createReproductionError(TOO_MANY_MESSAGE);
    observation = await run(fixtures);
  }

  const differsFromLive = (objects: readonly KubeObject[]): boolean =>
    !isDeepStrictEqual(listAnswers(observation.result, objects, false), listAnswers(live.result, objects, false));
  const changed = fixtures.find((object) => differsFromLive([object]));
  if (!changed) return { ...observation, fixtures };
  const description = describeObject(toObjectRef(changed));
  throw createReproductionError(
    `for ${description} it depends on what a fixture leaves out, such as a Secret's value or a credential in env`,
  );
}
