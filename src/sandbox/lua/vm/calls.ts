import { Table } from '../table.ts';
import { createTooDeepError, LuaException, type LuaValue, MAX_DEPTH, type NativeFunction } from '../value.ts';
import {
  type Frame,
  LUA_FRAME,
  type LuaClosure,
  ldebug,
  ldo,
  lfunc,
  ltm,
  lvm,
  type Slot,
  TAG,
  type Thread,
} from './fengari.ts';
import { box, copy, store, unbox } from './slots.ts';
import { toByteArray } from './text.ts';
import { createFrame, findScriptLine, NO_CODE, running } from './threads.ts';

// Replaces the way that fengari, the Lua VM, calls functions. Its own deletes each register that it pops and allocates
// it again, which took most of a run's time. This one reuses registers and frames, passes plain values to functions written in
// TypeScript, limits the depth of calls, and raises errors as JavaScript exceptions.

export const ALL_RESULTS = -1;

function getRegister({ stack }: Thread, at: number): Slot {
  return (stack[at] ??= box(undefined));
}

function setTop(thread: Thread, top: number): void {
  for (let at = thread.top; at < top; at++) getRegister(thread, at);
  thread.top = top;
}

export function push(thread: Thread, value: LuaValue): void {
  store(getRegister(thread, thread.top++), value);
}

/** Takes the values from `first` up off the stack. */
export function pop(thread: Thread, first: number): LuaValue[] {
  const values = Array<LuaValue>(thread.top - first);
  for (let at = 0; at < values.length; at++) values[at] = unbox(getRegister(thread, first + at));
  thread.top = first;
  return values;
}

function captureRegister({ stack, captured }: Thread, at: number): Slot {
  let place = captured.length;
  while (place > 0 && (captured[place - 1] as number) > at) place--;
  if (place === captured.length && captured.at(-1) !== at) captured.push(at);
  else if (place === 0 || captured[place - 1] !== at) captured.splice(place, 0, at);
  return stack[at] as Slot;
}

/** Leaves each captured register from `first` up to the closures that share it, and gives the stack a copy. */
function closeUpvalues(thread: Thread, first: number): void {
  const { stack, captured } = thread;
  while (captured.length > 0 && (captured[captured.length - 1] as number) >= first) {
    const at = captured.pop() as number;
    stack[at] = box(unbox(getRegister(thread, at)));
  }
}

function enterFrame(thread: Thread, funcOff: number, nresults: number): Frame {
  const previous = thread.ci;
  if (previous.depth >= MAX_DEPTH) throw createTooDeepError('calls', findScriptLine());
  const func = getRegister(thread, funcOff);
  const frame = (previous.spare ??= createFrame(func, previous));
  frame.func = func;
  frame.funcOff = funcOff;
  frame.top = thread.top;
  frame.l_base = funcOff + 1;
  frame.l_code = NO_CODE;
  frame.l_savedpc = 0;
  frame.nresults = nresults;
  frame.callstatus = 0;
  frame.depth = previous.depth + 1;
  return (thread.ci = frame);
}

function enterClosure(thread: Thread, funcOff: number, nresults: number): void {
  const frame = enterFrame(thread, funcOff, nresults);
  const { numparams, is_vararg, maxstacksize, code } = (frame.func.value as LuaClosure).p;
  while (thread.top <= funcOff + numparams) push(thread, undefined);
  if (is_vararg) {
    // The extra arguments stay where they are, below the frame, and the named ones are copied above them.
    frame.l_base = thread.top;
    for (let at = 1; at <= numparams; at++) copy(getRegister(thread, thread.top++), getRegister(thread, funcOff + at));
  }
  frame.top = frame.l_base + maxstacksize;
  frame.l_code = code;
  frame.callstatus = LUA_FRAME;
  setTop(thread, frame.top);
}

/** Returns from the TypeScript function that is running, and leaves its results on the stack. */
export function leaveNative(thread: Thread, results: LuaValue | LuaValue[]): void {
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
  const resultCount = nresults === ALL_RESULTS ? count : nresults;
  for (let at = 0; at < resultCount; at++) {
    if (at < count) copy(getRegister(thread, funcOff + at), getRegister(thread, first + at));
    else store(getRegister(thread, funcOff + at), undefined);
  }
  thread.ci = previous as Frame;
  thread.top = funcOff + resultCount;
  return nresults !== ALL_RESULTS;
}

function insertCallHandler(thread: Thread, funcOff: number): void {
  const callee = getRegister(thread, funcOff);
  const handler = ltm.luaT_gettmbyobj(thread, callee, ltm.TMS.TM_CALL);
  if (handler.type !== TAG.closure && handler.type !== TAG.native)
    ldebug.luaG_typeerror(thread, callee, toByteArray('call'));
  for (let at = thread.top++; at > funcOff; at--) copy(getRegister(thread, at), getRegister(thread, at - 1));
  copy(callee, handler);
}

/**
 * Starts the call at `funcOff`, whose arguments reach to the top of the stack. Returns true if the call has already
 * ended, as that of a TypeScript function has.
 */
function startCall(thread: Thread, funcOff: number, nresults: number): boolean {
  const callee = getRegister(thread, funcOff);
  if (callee.type !== TAG.closure && callee.type !== TAG.native) insertCallHandler(thread, funcOff);
  if (callee.type === TAG.closure) {
    enterClosure(thread, funcOff, nresults);
    return false;
  }
  const { top } = enterFrame(thread, funcOff, nresults);
  const values = pop(thread, funcOff + 1);
  thread.top = top;
  leaveNative(thread, (callee.value as NativeFunction).body(values));
  return true;
}

/**
 * Does what a call of the iterator of `ipairs` would, without making one, since most calls of most policies are these.
 * Returns false if the call is any other.
 */
function stepThroughItems(thread: Thread, funcOff: number, nresults: number): boolean {
  const callee = getRegister(thread, funcOff);
  if (callee.type !== TAG.native || !(callee.value as NativeFunction).iteratesItems || nresults !== 2) return false;
  const second = getRegister(thread, funcOff + 1);
  const { value: table } = second;
  const { value: previous } = getRegister(thread, funcOff + 2);
  if (!(table instanceof Table) || !Number.isInteger(previous)) return false;
  const index = (previous as number) + 1;
  const item = table.get(index);
  store(callee, item === undefined ? undefined : index);
  store(second, item);
  thread.top = funcOff + nresults;
  return true;
}

export function runCall(thread: Thread, funcOff: number, nresults: number): void {
  if (!stepThroughItems(thread, funcOff, nresults) && !startCall(thread, funcOff, nresults)) lvm.luaV_execute(thread);
}

function runCallToEnd(thread: Thread, funcOff: number, nresults: number): void {
  thread.nny++;
  runCall(thread, funcOff, nresults);
  thread.nny--;
}

Object.assign(lfunc, { luaF_findupval: captureRegister, luaF_close: closeUpvalues });
Object.assign(ldo, {
  adjust_top: setTop,
  luaD_checkstack: (): void => {},
  luaD_precall: startCall,
  luaD_poscall: leaveClosure,
  luaD_call: runCall,
  luaD_callnoyield: runCallToEnd,
});

/** Calls a Lua value, and gives all its results. */
export function call(callee: LuaValue, values: readonly LuaValue[]): LuaValue[] {
  const { thread } = running;
  const funcOff = thread.top;
  push(thread, callee);
  for (const value of values) push(thread, value);
  runCallToEnd(thread, funcOff, ALL_RESULTS);
  return pop(thread, funcOff);
}

/** Works like `call`, but returns a Lua error instead of throwing it. */
export function protectedCall(callee: LuaValue, values: readonly LuaValue[]): LuaValue[] | LuaException {
  const { thread } = running;
  const { top, ci, nny } = thread;
  try {
    return call(callee, values);
  } catch (error) {
    if (!(error instanceof LuaException)) throw error;
    closeUpvalues(thread, top);
    Object.assign(thread, { top, ci, nny });
    return error;
  }
}
