import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import { describeObject, type KubeObject, objectKey } from '../../model/object.ts';
import { type FilePlace, type ManifestRef, type Match, toManifestRef } from '../../model/result.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { measureDepth } from '../deep-objects.ts';
import { mergeMatches } from '../merge-matches.ts';
import { getMaxAnswerBytes, measureJson, measureMatch } from '../size-limits.ts';
import {
  type AggregateReply,
  type AggregateTask,
  joinScripts,
  type PrintedLine,
  type SandboxReplies,
  type ScriptFault,
  SLOW_AGGREGATE_MS,
} from '../tasks.ts';
import { INPUT_TABLES, LookupCache, ScriptLookups } from './lookups.ts';
import { createLuaRunner, toMatch } from './lua-runner.ts';
import { readHealth, readMatching, readSelection, refuseMisspeltKey } from './return-values.ts';
import { runMasked, type ScriptOutput } from './script-output.ts';
import { startStopwatch, Trial } from './timing.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It gives all the selected objects to one script, and reads the matches or the
// classification that the script returns.

/** An ordinary object is far less deep than this, and so is not blamed when a script overflows its stack. */
const SUSPECT_DEPTH = 100;

type ScriptAnswer = Omit<AggregateReply, 'answerBytes'>;

/**
 * Returns a function that finds where an object that a script returned stands in the files. What the script left alone is
 * the very value that it was given. An object that it built is found by name, unless several manifests have that name.
 */
function createSourceFinder(
  input: readonly JsonObject[],
  sources: AggregateTask['sources'] = [],
): (object: JsonObject) => FilePlace | undefined {
  const toKey = (object: JsonObject): string => objectKey(toMatch(object, {}, false));
  const places = new Map<unknown, FilePlace | undefined>();
  for (const [index, source] of sources.entries()) {
    const object = input[index] as JsonObject;
    const key = toKey(object);
    places.set(key, places.has(key) ? undefined : source);
    for (const part of [object, object.metadata, object.spec]) if (isJsonObject(part)) places.set(part, source);
  }
  return (object) => [object, object.metadata, object.spec, toKey(object)].map((it) => places.get(it)).find(Boolean);
}

/**
 * Returns a function that measures a script's answer, and stops once it is past `maxBytes`. A script can make up an object
 * with a name of any length, so a match that names none of the input counts in full.
 */
function createAnswerMeasure(input: readonly JsonObject[], maxBytes: number): (answer: ScriptAnswer) => number {
  const identify = (match: Match): string => `${match.apiVersion}\0${objectKey(match)}\0${match.uid}`;
  const given = new Set(input.map((object) => identify(toMatch(object, {}, false))));
  return ({ matches = [], verdict }) => {
    let bytes = measureJson(verdict?.message, maxBytes);
    for (const match of matches) {
      if (bytes > maxBytes) break;
      bytes += given.has(identify(match))
        ? measureMatch(match, maxBytes - bytes)
        : measureJson(match, maxBytes - bytes);
    }
    return bytes;
  };
}

function readAnswer(
  task: AggregateTask,
  input: readonly JsonObject[],
  returned: Json | undefined,
  output: ScriptOutput,
): ScriptAnswer {
  const { contract, script, upstream, sources, collectsResources } = task;
  refuseMisspeltKey(returned, contract === 'classification' ? 'matching' : 'resources', joinScripts(script));
  if (contract === 'classification') return { verdict: readMatching(returned) };
  const objects = contract === 'health' ? readHealth(returned) : readSelection(returned, upstream);
  const findSource = sources && createSourceFinder(input, sources);
  const given = new Set(input);
  const matches = objects.map((object) => {
    const source = findSource?.(object.resource);
    const match = { ...toMatch(object.resource, object, collectsResources), ...(source && { source }) };
    if (match.resource && !given.has(object.resource)) output.addAltered(match as { resource: JsonObject });
    return match;
  });
  return { matches: [...mergeMatches(matches).values()] };
}

/** Throws LuaError if the script returned an object that it had only looked up. */
function refuseLookedUpMatches(
  { matches = [] }: ScriptAnswer,
  input: readonly JsonObject[],
  lookups: ScriptLookups,
): void {
  if (matches.length === 0 || lookups.objectsRead.size === 0) return;
  const toKey = (object: JsonObject): string => objectKey(toMatch(object, {}, false));
  const given = new Set(input.map(toKey));
  const others = matches.filter((match) => !given.has(objectKey(match)));
  const lookedUp = new Set(others.length > 0 ? Array.from(lookups.objectsRead, toKey) : []);
  const stray = others.find((match) => lookedUp.has(objectKey(match)));
  if (!stray) return;
  const advice = 'select its kind in resourceSelectors if it is meant to match';
  throw new MoonsieveError(
    'LuaError',
    `the script returned ${describeObject(stray)}, which is from a lookup: ${advice}`,
  );
}

/** Returns the deepest object of the input, if the fault is one that a very deep object causes. */
function findDeepObject(
  fault: ScriptFault,
  input: readonly JsonObject[],
  { sources }: AggregateTask,
): ManifestRef | undefined {
  if (fault.reason !== 'LimitExceeded' || !/stack overflow|deep/.test(fault.message)) return undefined;
  const depths = input.map(measureDepth);
  const at = depths.indexOf(depths.reduce((a, b) => Math.max(a, b), SUSPECT_DEPTH));
  return at < 0 ? undefined : toManifestRef(input[at] as KubeObject, sources?.[at]);
}

export function performAggregate(
  task: AggregateTask,
  sandbox: Sandbox<PrintedLine>,
  recorder?: TraceRecorder,
): SandboxReplies['aggregate'] {
  const { limits, resources } = task;
  const stopwatch = startStopwatch();
  const trial = task.onTrial ? new Trial(SLOW_AGGREGATE_MS) : undefined;
  const input = resources.map((json) => JSON.parse(json) as JsonObject);
  const inputMb = resources.reduce((sum, json) => sum + json.length, 0) / MB;
  const budget = { timeMs: limits.aggregateTimeMs, memoryMb: limits.memoryMb + INPUT_TABLES * inputMb };
  const lookups = new ScriptLookups(new LookupCache(sandbox), 0, task.lookups, recorder);
  const maxBytes = getMaxAnswerBytes(limits);
  const measure = createAnswerMeasure(input, maxBytes);
  const addSize = (answer: ScriptAnswer): AggregateReply => {
    const answerBytes = measure(answer);
    return answerBytes > maxBytes ? { answerBytes } : { ...answer, answerBytes };
  };
  // What is returned is read under the meter too, since a small table can stand for an enormous value.
  const work = (output: ScriptOutput): AggregateReply =>
    sandbox.runWithBudget([0, 0], budget, () => {
      const context = {
        now: task.now,
        print: output.print,
        checkpoint: trial?.checkpoint,
        cluster: task.cluster,
        lookups,
      };
      const run = createLuaRunner(task.script, context, recorder?.createTracer(0));
      const answer = readAnswer(
        task,
        input,
        run({ entry: 'evaluate', input: { name: 'resources', value: input } }),
        output,
      );
      refuseLookedUpMatches(answer, input, lookups);
      return addSize(answer);
    });
  const reply = runMasked(task, sandbox, input, work, ({ matches = [], verdict }) => [...matches, verdict], lookups);
  const spentMs = stopwatch.readSpentMs();
  if (trial?.wasInterrupted) return { interrupted: true, spentMs };
  if ('fault' in reply) return { ...reply, object: findDeepObject(reply.fault, input, task), spentMs };
  // The first measuring spares masking a huge answer. This one is needed because masking can make a message longer.
  return { ...(reply.answerBytes > maxBytes ? reply : addSize(reply)), spentMs };
}
