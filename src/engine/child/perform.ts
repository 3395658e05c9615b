import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { objectKey } from '../../model/object.ts';
import type { FilePlace } from '../../model/result.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import type { Aggregated, AggregateTask, CheckTask, Fault, Printed, Replies, Task, TransformTask } from '../tasks.ts';
import { createScriptOutput, type ScriptOutput } from './output.ts';
import { evaluatePage } from './page.ts';
import { createRecorder, type Recorder } from './recorder.ts';
import { readHealth, readMatching, readSelection, readTransformed, refuseMisspeltKey } from './returns.ts';
import { compileBudget, faultOf, matchOf, outlineOf, runnerOf } from './runner.ts';

/** The Lua tables that mirror an input are not the script's doing, so it is allowed this many times their JSON. */
const INPUT_TABLES = 8;

async function check({ language, text, limits }: CheckTask, sandbox: Sandbox<Printed>): Promise<Replies['check']> {
  const compileRule = language === 'CEL' ? (await import('./cel.ts')).compileRule : undefined;
  sandbox.metered([0, 0], compileBudget(limits), () => (compileRule ? compileRule(text) : runnerOf(text, 0, () => {})));
  return {};
}

/** Runs a script once on `input`, and masks what it prints, what it raises, and the messages in its reply. */
function runMasked<Reply>(
  { lua, printRoom }: AggregateTask | TransformTask,
  sandbox: Sandbox<Printed>,
  input: readonly JsonObject[],
  work: (print: ScriptOutput['print']) => Reply,
  listMessages: (reply: Reply) => Parameters<ScriptOutput['end']>[0],
): Reply | { fault: Fault } {
  const output = createScriptOutput(sandbox, lua, 0, printRoom);
  output.begin(input);
  try {
    const reply = work(output.print);
    output.end(listMessages(reply));
    return reply;
  } catch (error) {
    const fault = faultOf(error);
    output.end([fault]);
    return { fault };
  }
}

/**
 * Gives a function that finds where an object that a script returned stands in the files. What the script left alone is
 * the very value that it was given. An object that it built is found by name, unless several manifests have that name.
 */
function traceSources(
  given: readonly JsonObject[],
  sources: AggregateTask['sources'] = [],
): (object: JsonObject) => FilePlace | undefined {
  const keyOf = (object: JsonObject): string => objectKey(matchOf(object, {}, false));
  const places = new Map<unknown, FilePlace | undefined>();
  for (const [index, source] of sources.entries()) {
    const object = given[index] as JsonObject;
    const key = keyOf(object);
    places.set(key, places.has(key) ? undefined : source);
    for (const part of [object, object.metadata, object.spec]) if (isJsonObject(part)) places.set(part, source);
  }
  return (object) => [object, object.metadata, object.spec, keyOf(object)].map((it) => places.get(it)).find(Boolean);
}

function aggregate(task: AggregateTask, sandbox: Sandbox<Printed>, recorder?: Recorder): Replies['aggregate'] {
  const { limits, contract, resources } = task;
  const value = resources.map((json) => JSON.parse(json) as JsonObject);
  const inputMb = resources.reduce((sum, json) => sum + json.length, 0) / MB;
  const budget = { timeMs: limits.aggregateTimeMs, memoryMb: limits.memoryMb + INPUT_TABLES * inputMb };
  // What is returned is read under the meter too, since a small table can stand for an enormous value.
  const work = (print: ScriptOutput['print']): Aggregated =>
    sandbox.metered([0, 0], budget, () => {
      const run = runnerOf(task.lua, task.now, print, recorder?.tracer(0));
      const returned = run({ entry: 'evaluate', input: { name: 'resources', value } });
      refuseMisspeltKey(returned, contract === 'classification' ? 'matching' : 'resources', task.lua);
      if (contract === 'classification') {
        const verdict = readMatching(returned);
        return { verdict, answerBytes: verdict.message?.length ?? 0 };
      }
      const entries = contract === 'health' ? readHealth(returned) : readSelection(returned, task.upstream);
      const findSource = task.sources && traceSources(value, task.sources);
      const matches = entries.map((entry) => {
        const source = findSource?.(entry.resource);
        return { ...matchOf(entry.resource, entry, task.collect), ...(source && { source }) };
      });
      return { matches, answerBytes: matches.reduce((sum, match) => sum + JSON.stringify(match).length, 0) };
    });
  return runMasked(task, sandbox, value, work, ({ matches = [], verdict }) => [...matches, verdict]);
}

function transform(task: TransformTask, sandbox: Sandbox<Printed>): Replies['transform'] {
  const { limits, lua, now, object } = task;
  const work = (print: ScriptOutput['print']): { json: string; message?: string } => {
    const run = sandbox.metered([0, 0], compileBudget(limits), () => runnerOf(lua, now, print));
    return sandbox.metered([0, 0], { timeMs: limits.objectTimeMs, memoryMb: limits.memoryMb }, () => {
      const { resource, message } = readTransformed(run({ entry: 'transform', input: { name: 'obj', value: object } }));
      return { json: JSON.stringify(resource), message };
    });
  };
  return runMasked(task, sandbox, [object], work, (reply) => [reply]);
}

async function replyTo(task: Task, sandbox: Sandbox<Printed>, recorder?: Recorder): Promise<Replies[Task['type']]> {
  try {
    if (task.type === 'check') return await check(task, sandbox);
    if (task.type === 'outline') return sandbox.metered([0, 0], compileBudget(task.limits), () => outlineOf(task.lua));
    if (task.type === 'transform') return transform(task, sandbox);
    return task.type === 'page' ? await evaluatePage(task, sandbox, recorder) : aggregate(task, sandbox, recorder);
  } catch (error) {
    return { fault: faultOf(error) };
  }
}

/** Everything that a sandbox process does for the engine. */
export async function perform(task: Task, sandbox: Sandbox<Printed>): Promise<Replies[Task['type']]> {
  if (!('trace' in task && task.trace)) return replyTo(task, sandbox);
  const recorder = createRecorder(task.trace);
  return { ...(await replyTo(task, sandbox, recorder)), traces: recorder.traces };
}
