import type { Sandbox } from '../../sandbox/serve.ts';
import type { CheckTask, OutlineTask, PrintedLine, SandboxReplies, SandboxTask, TransformTask } from '../tasks.ts';
import { performAggregate } from './aggregate.ts';
import { createLuaRunner, getCompileBudget, outlineScript, toScriptFault } from './lua-runner.ts';
import { performPage } from './page.ts';
import { readTransformed } from './return-values.ts';
import { runMasked, type ScriptOutput } from './script-output.ts';
import { createTraceRecorder, type TraceRecorder } from './trace-recorder.ts';

// The entry point of the code that runs in a sandbox process. It takes each task of tasks.ts to the function for its type.

type Reply = SandboxReplies[SandboxTask['type']];

async function performCheck({ language, text, limits }: CheckTask, sandbox: Sandbox<PrintedLine>): Promise<Reply> {
  const compileRule = language === 'CEL' ? (await import('./cel.ts')).compileRule : undefined;
  const compile = (): unknown =>
    compileRule ? compileRule(text) : createLuaRunner({ lua: text }, { now: 0, print: () => {} });
  sandbox.runWithBudget([0, 0], getCompileBudget(limits), compile);
  return {};
}

function performOutline({ lua, limits }: OutlineTask, sandbox: Sandbox<PrintedLine>): Reply {
  return sandbox.runWithBudget([0, 0], getCompileBudget(limits), () => outlineScript(lua));
}

function performTransform(task: TransformTask, sandbox: Sandbox<PrintedLine>): Reply {
  const { limits, script, now, cluster, object } = task;
  const work = ({ print }: ScriptOutput): { json: string; message?: string } => {
    const run = sandbox.runWithBudget([0, 0], getCompileBudget(limits), () =>
      createLuaRunner(script, { now, print, cluster }),
    );
    return sandbox.runWithBudget([0, 0], { timeMs: limits.objectTimeMs, memoryMb: limits.memoryMb }, () => {
      const { resource, message } = readTransformed(run({ entry: 'transform', input: { name: 'obj', value: object } }));
      return { json: JSON.stringify(resource), message };
    });
  };
  return runMasked(task, sandbox, [object], work, (reply) => [reply]);
}

async function replyTo(
  task: SandboxTask,
  sandbox: Sandbox<PrintedLine>,
  attachment: Buffer,
  recorder?: TraceRecorder,
): Promise<Reply> {
  try {
    if (task.type === 'check') return await performCheck(task, sandbox);
    if (task.type === 'outline') return performOutline(task, sandbox);
    if (task.type === 'transform') return performTransform(task, sandbox);
    if (task.type === 'aggregate') return performAggregate(task, sandbox, recorder);
    return await performPage(task, attachment, sandbox, recorder);
  } catch (error) {
    return { fault: toScriptFault(error) };
  }
}

/** Performs one task for the engine. An error becomes the reply's `fault`, and is not thrown. */
export async function perform(task: SandboxTask, sandbox: Sandbox<PrintedLine>, attachment: Buffer): Promise<Reply> {
  if (!('trace' in task && task.trace)) return replyTo(task, sandbox, attachment);
  const recorder = createTraceRecorder(task.trace);
  return { ...(await replyTo(task, sandbox, attachment, recorder)), traces: recorder.traces };
}
