import { getActionTransform } from '../engine/action-preview.ts';
import type { Engine } from '../engine/engine.ts';
import { describeError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { describeObject, type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { TestCase } from './suites/case.ts';
import type { CaseDifference } from './suites/comparison.ts';
import type { TrialResult } from './trial.ts';

// A test case may say in `updated` what its objects should look like after the policy's transform. This file checks that.

/** Lua has one empty table, so an empty list is written as an empty mapping before two objects are compared. */
function unifyEmpty(value: Json): Json {
  if (Array.isArray(value)) return value.length === 0 ? {} : value.map(unifyEmpty);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, unifyEmpty(field)]));
}

function describePatch(from: KubeObject, to: KubeObject): string {
  return JSON.stringify(createMergePatch(unifyEmpty(from) as JsonObject, unifyEmpty(to) as JsonObject));
}

const describeSubject = (object: KubeObject): string => `${describeObject(toObjectRef(object))}, transformed`;

function compareUpdated(expected: KubeObject, transformed: readonly KubeObject[]): CaseDifference[] {
  const copies = transformed.filter((object) => objectKey(toObjectRef(object)) === objectKey(toObjectRef(expected)));
  if (copies.some((copy) => describePatch(copy, expected) === '{}')) return [];
  const [copy] = copies;
  const subject = describeSubject(expected);
  if (!copy) return [{ subject, expected: 'a match to transform', actual: 'none' }];
  return [{ subject, expected: describePatch(copy, expected), actual: describePatch(expected, copy) }];
}

/** Runs the transform of a Cleaner or an Action on the matches of a case that expects `updated`, and compares the two. */
export async function compareTransformed(
  engine: Engine,
  { definition, objects, expected: { updated }, now = new Date() }: TestCase,
  { result, objectOutcomes }: TrialResult,
  onPrint: (text: string) => void,
): Promise<CaseDifference[]> {
  if (!updated || !result.matches) return [];
  const script = definition.transform ?? getActionTransform(definition);
  // An Action's transform has already printed, as part of the run.
  const options = { now, onPrint: definition.transform && onPrint };
  const failures: CaseDifference[] = [];
  const transformed: KubeObject[] = [];
  for (const object of objects.filter((_, index) => objectOutcomes[index]?.outcome === 'matched')) {
    try {
      transformed.push(script ? (await engine.transform(script, object, options)).object : object);
    } catch (error) {
      failures.push({ subject: describeSubject(object), expected: 'no error', actual: describeError(error) });
    }
  }
  return failures.length > 0 ? failures : updated.flatMap((expected) => compareUpdated(expected, transformed));
}
