import { type Coroutine, LuaException, type LuaFunction, type LuaValue } from '../value.ts';
import { ALL_RESULTS, leaveNative, pop, push, runCall } from './calls.ts';
import { raise } from './errors.ts';
import { type Frame, lvm, type Thread } from './fengari.ts';
import { createThread, running } from './threads.ts';

// Creates, resumes and suspends Lua coroutines for the `coroutine` table. fengari's own code for this cannot be used,
// since calls.ts replaces the way that it calls functions.

/** `suspend` throws this to unwind the JavaScript stack as far as `resume`. The Lua frames stay in the thread. */
class Yield {
  readonly values: LuaValue[];

  constructor(values: LuaValue[]) {
    this.values = values;
  }
}

/** The stack index of the function that a coroutine runs. */
const BODY_INDEX = 1;
const threads = new WeakMap<Coroutine, Thread>();
const coroutines = new WeakMap<Thread, Coroutine>();

export function createCoroutine(body: LuaFunction): Coroutine {
  const coroutine: Coroutine = { type: 'thread', status: 'suspended' };
  const thread = createThread(running.thread.l_G);
  thread.hookmask = running.thread.hookmask;
  push(thread, body);
  threads.set(coroutine, thread);
  coroutines.set(thread, coroutine);
  return coroutine;
}

export function getCurrentCoroutine(): Coroutine | undefined {
  return coroutines.get(running.thread);
}

/**
 * Counts a coroutine's calls on top of those of the thread that resumes it, since both are on the one JavaScript stack.
 */
function attachToParent(thread: Thread, parent: Thread): void {
  const frames: Frame[] = [];
  for (let frame: Frame | null = thread.ci; frame; frame = frame.previous) frames.push(frame);
  for (const [above, frame] of frames.reverse().entries()) frame.depth = parent.ci.depth + above;
  thread.parent = parent;
}

function runUntilYield(thread: Thread, values: LuaValue[]): LuaValue[] {
  if (thread.ci.previous === null) {
    for (const value of values) push(thread, value);
    runCall(thread, BODY_INDEX, ALL_RESULTS);
  } else {
    leaveNative(thread, values);
    while (thread.ci.previous !== null) {
      lvm.luaV_finishOp(thread);
      lvm.luaV_execute(thread);
    }
  }
  return pop(thread, BODY_INDEX);
}

/** Returns what the coroutine yields or returns, or the error that ended it. */
export function resume(coroutine: Coroutine, values: LuaValue[]): LuaValue[] | LuaException {
  if (coroutine.status !== 'suspended') {
    return new LuaException(`can not resume a ${coroutine.status === 'dead' ? 'dead' : 'running'} thread`, undefined);
  }
  const thread = threads.get(coroutine) as Thread;
  const parent = running.thread;
  const resumer = getCurrentCoroutine();
  attachToParent(thread, parent);
  if (resumer) resumer.status = 'normal';
  coroutine.status = 'running';
  running.thread = thread;
  try {
    const results = runUntilYield(thread, values);
    coroutine.status = 'dead';
    return results;
  } catch (thrown) {
    coroutine.status = thrown instanceof Yield ? 'suspended' : 'dead';
    if (thrown instanceof Yield) return thrown.values;
    if (thrown instanceof LuaException) return thrown;
    throw thrown;
  } finally {
    running.thread = parent;
    if (resumer) resumer.status = 'running';
  }
}

export function suspend(values: LuaValue[]): never {
  if (!getCurrentCoroutine()) raise('can not yield from outside of a coroutine');
  if (running.thread.nny > 0) raise('can not yield across pcall or a library function');
  throw new Yield(values);
}
