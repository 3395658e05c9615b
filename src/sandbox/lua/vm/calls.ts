// The call protocol. fengari's own deletes each register that it pops and allocates it again, which took most of a run's
// time. This one reuses registers, hands natives plain values, counts depth, and raises errors as JavaScript exceptions.
import { Fault, MAX_DEPTH, tooDeep } from '../fault.ts';
import type { Native, Value } from '../value.ts';
import { ldebug, ldo, lfunc, ltm, lvm } from './fengari.ts';
import { type Frame, LUA_FRAME, type LuaClosure, type Slot, TAG, type Thread } from './internals.ts';
import { box, copy, store, unbox } from './slots.ts';
import { encode } from './text.ts';
import { NO_CODE, running, scriptLine } from './threads.ts';

export const ALL_RESULTS = -1;

function register({ stack }: Thread, at: number): Slot {
  return (stack[at] ??= box(undefined));
}

function setTop(thread: Thread, top: number): void {
  for (let at = thread.top; at < top; at++) register(thread, at);
  thread.top = top;
}

export function push(thread: Thread, value: Value): void {
  store(register(thread, thread.top++), value);
}

/** Takes the values from `first` up off the stack. */
export function pop(thread: Thread, first: number): Value[] {
  const values: Value[] = [];
  for (let at = first; at < thread.top; at++) values.push(unbox(register(thread, at)));
  thread.top = first;
  return values;
}

function enter(thread: Thread, funcOff: number, nresults: number): Frame {
  const previous = thread.ci;
  if (previous.depth >= MAX_DEPTH) throw tooDeep('calls', scriptLine());
  return (thread.ci = {
    func: register(thread, funcOff),
    funcOff,
    top: thread.top,
    l_base: funcOff + 1,
    l_code: NO_CODE,
    l_savedpc: 0,
    nresults,
    callstatus: 0,
    previous,
    next: null,
    depth: previous.depth + 1,
  });
}

function enterClosure(thread: Thread, funcOff: number, nresults: number): void {
  const frame = enter(thread, funcOff, nresults);
  const { numparams, is_vararg, maxstacksize, code } = (frame.func.value as LuaClosure).p;
  while (thread.top <= funcOff + numparams) push(thread, undefined);
  if (is_vararg) {
    // The extra arguments stay where they are, below the frame, and the named ones are copied above them.
    frame.l_base = thread.top;
    for (let at = 1; at <= numparams; at++) copy(register(thread, thread.top++), register(thread, funcOff + at));
  }
  frame.top = frame.l_base + maxstacksize;
  frame.l_code = code;
  frame.callstatus = LUA_FRAME;
  setTop(thread, frame.top);
}

/** Returns from the native that is running. */
export function leaveNative(thread: Thread, results: Value | Value[]): void {
  const { funcOff, nresults, previous } = thread.ci;
  thread.ci = previous as Frame;
  thread.top = funcOff;
  if (Array.isArray(results)) for (const result of results) push(thread, result);
  else push(thread, results);
  if (nresults === ALL_RESULTS) return;
  while (thread.top < funcOff + nresults) push(thread, undefined);
  thread.top = funcOff + nresults;
}

function leaveClosure(thread: Thread, { funcOff, nresults, previous }: Frame, first: number, count: number): boolean {
  const wanted = nresults === ALL_RESULTS ? count : nresults;
  for (let at = 0; at < wanted; at++) {
    if (at < count) copy(register(thread, funcOff + at), register(thread, first + at));
    else store(register(thread, funcOff + at), undefined);
  }
  thread.ci = previous as Frame;
  thread.top = funcOff + wanted;
  return nresults !== ALL_RESULTS;
}

function insertCallHandler(thread: Thread, funcOff: number): void {
  const callee = register(thread, funcOff);
  const handler = ltm.luaT_gettmbyobj(thread, callee, ltm.TMS.TM_CALL);
  if (handler.type !== TAG.closure && handler.type !== TAG.native)
    ldebug.luaG_typeerror(thread, callee, encode('call'));
  for (let at = thread.top++; at > funcOff; at--) copy(register(thread, at), register(thread, at - 1));
  copy(callee, handler);
}

/** Starts the call at `funcOff`, whose arguments reach to the top. True if it is already over, as a native's is. */
function startCall(thread: Thread, funcOff: number, nresults: number): boolean {
  const callee = register(thread, funcOff);
  if (callee.type !== TAG.closure && callee.type !== TAG.native) insertCallHandler(thread, funcOff);
  if (callee.type === TAG.closure) {
    enterClosure(thread, funcOff, nresults);
    return false;
  }
  const { top } = enter(thread, funcOff, nresults);
  const values = pop(thread, funcOff + 1);
  thread.top = top;
  leaveNative(thread, (callee.value as Native).body(values));
  return true;
}

export function runCall(thread: Thread, funcOff: number, nresults: number): void {
  if (!startCall(thread, funcOff, nresults)) lvm.luaV_execute(thread);
}

function runCallToEnd(thread: Thread, funcOff: number, nresults: number): void {
  thread.nny++;
  runCall(thread, funcOff, nresults);
  thread.nny--;
}

Object.assign(ldo, {
  adjust_top: setTop,
  luaD_checkstack: (): void => {},
  luaD_precall: startCall,
  luaD_poscall: leaveClosure,
  luaD_call: runCall,
  luaD_callnoyield: runCallToEnd,
});

/** Calls a Lua value, and gives all its results. */
export function call(callee: Value, values: readonly Value[]): Value[] {
  const { thread } = running;
  const funcOff = thread.top;
  push(thread, callee);
  for (const value of values) push(thread, value);
  runCallToEnd(thread, funcOff, ALL_RESULTS);
  return pop(thread, funcOff);
}

/** Like `call`, but a Lua error is returned. */
export function protectedCall(callee: Value, values: readonly Value[]): Value[] | Fault {
  const { thread } = running;
  const { top, ci, nny } = thread;
  try {
    return call(callee, values);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    lfunc.luaF_close(thread, top);
    Object.assign(thread, { top, ci, nny });
    return error;
  }
}
