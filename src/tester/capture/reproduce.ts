import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '../../engine/engine.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { stringifyExactJson } from '../../model/exact-json.ts';
import { describeObject, type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import type { Result } from '../../model/result.ts';
import type { Trial } from '../case.ts';
import { type Observation, runTrial } from '../trial.ts';
import { asFixture } from './objects.ts';

// An aggregate script's verdict on one object depends on others, such as the Pod that mounts a ConfigMap. This file
// finds the few objects that a fixture needs for the policy to say of it what it says on the cluster.

const MAX_OTHER_OBJECTS = 100;
const TOO_MANY = `it depends on more than ${MAX_OTHER_OBJECTS} other objects`;

export interface Reproduction extends Observation {
  /** The captured objects and then those that their verdict depends on, all fit to commit. */
  fixtures: KubeObject[];
}

const getKey = (object: KubeObject): string => objectKey(toObjectRef(object));

function refuse(why: string): MoonsieveError {
  return new MoonsieveError('Invalid', `the live verdict cannot be reproduced, so nothing was written: ${why}`);
}

/** Lists what a result says of some objects and of the cluster, in a form that can be compared. */
function listVerdicts(result: Result, objects: readonly KubeObject[], withMessages: boolean): unknown[] {
  const { matches, classification, reason, errors } = result;
  if (!matches) return [reason, errors[0]?.line];
  const keys = new Set(objects.map(getKey));
  const verdicts = matches
    .filter((match) => keys.has(objectKey(match)))
    .map((match) => [objectKey(match), match.health, withMessages && match.message]);
  return [...verdicts, classification?.matching, withMessages && classification?.message];
}

/** Drops ever smaller runs of `objects`, from the front, for as long as the rest `suffices`. */
async function shrink(
  objects: readonly KubeObject[],
  suffices: (rest: readonly KubeObject[]) => Promise<boolean>,
): Promise<readonly KubeObject[]> {
  let kept = objects;
  for (let size = kept.length; size > 0; size = size > 1 ? Math.ceil(size / 2) : 0) {
    for (let start = 0; start < kept.length; ) {
      const rest = kept.toSpliced(start, size);
      if (await suffices(rest)) kept = rest;
      else start += size;
      // Each run that had to stay holds an object that is needed.
      if (start / size > MAX_OTHER_OBJECTS) throw refuse(TOO_MANY);
    }
  }
  return kept;
}

/**
 * Makes fixtures of a trial's live objects, and of as few `others` as the verdict needs. Throws Invalid unless the
 * policy then says of each fixture what it says of the live object.
 */
export async function reproduce(engine: Engine, trial: Trial, others: readonly KubeObject[]): Promise<Reproduction> {
  // A script sees numbers as Lua has them, while a fixture keeps every digit.
  const run = (objects: readonly KubeObject[]): Promise<Observation> =>
    runTrial(engine, { ...trial, objects: JSON.parse(stringifyExactJson([...objects])) as KubeObject[] });
  const live = await run([...trial.objects, ...others]);
  let fixtures = trial.objects.map(asFixture);
  let candidates = others.map(asFixture);
  // Messages are compared with this run's, since a live one may quote a value that a fixture must not hold.
  const masked = await run([...fixtures, ...candidates]);
  const agrees = ({ result }: Observation): boolean =>
    isDeepStrictEqual(listVerdicts(result, fixtures, true), listVerdicts(masked.result, fixtures, true));

  // A case expects a verdict on every fixture, so an object that is added may need further ones for its own.
  let observation = await run(fixtures);
  while (!agrees(observation)) {
    const needed = await shrink(candidates, async (rest) => agrees(await run([...fixtures, ...rest])));
    if (needed.length === 0) throw refuse('the policy gives different answers for the same objects');
    fixtures = [...fixtures, ...needed];
    candidates = candidates.filter((object) => !needed.includes(object));
    if (fixtures.length - trial.objects.length > MAX_OTHER_OBJECTS) throw refuse(TOO_MANY);
    observation = await run(fixtures);
  }

  const differs = (objects: readonly KubeObject[]): boolean =>
    !isDeepStrictEqual(listVerdicts(observation.result, objects, false), listVerdicts(live.result, objects, false));
  const changed = fixtures.find((object) => differs([object]));
  if (!changed) return { ...observation, fixtures };
  const subject = describeObject(toObjectRef(changed));
  throw refuse(
    `for ${subject} it depends on what a fixture leaves out, such as a Secret's value or a credential in env`,
  );
}
