import { Fault } from '../fault.ts';
import type { Coroutine, LuaFunction, Value } from '../value.ts';
import { ALL_RESULTS, leaveNative, pop, push, runCall } from './calls.ts';
import { lvm } from './fengari.ts';
import type { Frame, Thread } from './internals.ts';
import { newThread, raise, running } from './threads.ts';

/** Thrown to unwind the JavaScript stack as far as `resume`. The Lua frames stay in the thread. */
class Yield {
  readonly values: Value[];

  constructor(values: Value[]) {
    this.values = values;
  }
}

const BODY = 1;
const threads = new WeakMap<Coroutine, Thread>();
const coroutines = new WeakMap<Thread, Coroutine>();

export function createCoroutine(body: LuaFunction): Coroutine {
  const coroutine: Coroutine = { type: 'thread', status: 'suspended' };
  const thread = newThread(running.thread.l_G);
  thread.hookmask = running.thread.hookmask;
  push(thread, body);
  threads.set(coroutine, thread);
  coroutines.set(thread, coroutine);
  return coroutine;
}

export function currentCoroutine(): Coroutine | undefined {
  return coroutines.get(running.thread);
}

/** A coroutine's calls count on top of its resumer's, since both are on the one JavaScript stack. */
function stackOn(thread: Thread, parent: Thread): void {
  const frames: Frame[] = [];
  for (let frame: Frame | null = thread.ci; frame; frame = frame.previous) frames.push(frame);
  for (const [above, frame] of frames.reverse().entries()) frame.depth = parent.ci.depth + above;
  thread.parent = parent;
}

function proceed(thread: Thread, values: Value[]): Value[] {
  if (thread.ci.previous === null) {
    for (const value of values) push(thread, value);
    runCall(thread, BODY, ALL_RESULTS);
  } else {
    leaveNative(thread, values);
    while (thread.ci.previous !== null) {
      lvm.luaV_finishOp(thread);
      lvm.luaV_execute(thread);
    }
  }
  return pop(thread, BODY);
}

/** What the coroutine yields or returns, or the error that ended it. */
export function resume(coroutine: Coroutine, values: Value[]): Value[] | Fault {
  if (coroutine.status !== 'suspended') {
    return new Fault(`can not resume a ${coroutine.status === 'dead' ? 'dead' : 'running'} thread`, undefined);
  }
  const thread = threads.get(coroutine) as Thread;
  const parent = running.thread;
  const resumer = currentCoroutine();
  stackOn(thread, parent);
  if (resumer) resumer.status = 'normal';
  coroutine.status = 'running';
  running.thread = thread;
  try {
    const results = proceed(thread, values);
    coroutine.status = 'dead';
    return results;
  } catch (thrown) {
    coroutine.status = thrown instanceof Yield ? 'suspended' : 'dead';
    if (thrown instanceof Yield) return thrown.values;
    if (thrown instanceof Fault) return thrown;
    throw thrown;
  } finally {
    running.thread = parent;
    if (resumer) resumer.status = 'running';
  }
}

export function suspend(values: Value[]): never {
  if (!currentCoroutine()) raise('can not yield from outside of a coroutine');
  if (running.thread.nny > 0) raise('can not yield across pcall or a library function');
  throw new Yield(values);
}
