import './fengari-settings.ts';
import 'fengari/src/lapi.js';
import ldebugModule from 'fengari/src/ldebug.js';
import ldoModule from 'fengari/src/ldo.js';
import lfuncModule from 'fengari/src/lfunc.js';
import llexModule from 'fengari/src/llex.js';
import lobjectModule from 'fengari/src/lobject.js';
import lopcodesModule from 'fengari/src/lopcodes.js';
import lparserModule from 'fengari/src/lparser.js';
import ltableModule from 'fengari/src/ltable.js';
import ltmModule from 'fengari/src/ltm.js';
import lvmModule from 'fengari/src/lvm.js';
import type { Table } from '../table.ts';
import type { Bytes, Closure } from '../value.ts';
import type { SourceText } from './text.ts';

// Loads fengari, a Lua 5.3 VM in JavaScript, and declares the shapes of its internal data as of 0.1.5, under fengari's
// names. It supplies the parser, code generator, instruction loop, metamethods and naming of variables in errors.
// Its modules call each other through their exports, and the other files in this folder replace some of those to get
// gopher-lua's behaviour.
//
// None of fengari's standard library is loaded, so there is no io, os or debug to hide. Only sandbox processes load
// this file, so a host program's own fengari is left as it was.

export const ldebug = ldebugModule as FengariModules['ldebug'];
export const ldo = ldoModule as FengariModules['ldo'];
export const lfunc = lfuncModule as FengariModules['lfunc'];
export const llex = llexModule as FengariModules['llex'];
export const lobject = lobjectModule as FengariModules['lobject'];
export const lopcodes = lopcodesModule as FengariModules['lopcodes'];
export const lparser = lparserModule as FengariModules['lparser'];
export const ltable = ltableModule as FengariModules['ltable'];
export const ltm = ltmModule as FengariModules['ltm'];
export const lvm = lvmModule as FengariModules['lvm'];
export const OP = lopcodes.OpCodesI;

export const TAG = {
  nil: 0,
  boolean: 1,
  number: 3,
  string: 20,
  table: 5,
  closure: 6,
  native: 38,
  userdata: 7,
  thread: 8,
} as const;

/** A register, an upvalue or a constant. An open upvalue is the register's own Slot. */
export interface Slot {
  type: number;
  value: unknown;
}

export interface Instruction {
  opcode: number;
  A: number;
  B: number;
  C: number;
  Bx: number;
  sBx: number;
}

/** fengari adds this to an operand that is the index of a constant and not of a register. */
export const CONSTANT_BIT = 256;

/** Says whether code is from the policy's script and its modules, or from text given to `loadstring`. */
export type CodeOrigin = 'script' | 'loaded';

/** The compiled code of one Lua function. */
export interface Proto {
  code: Instruction[];
  lineinfo: number[];
  k: Slot[];
  p: Proto[];
  upvalues: { name: SourceText }[];
  numparams: number;
  is_vararg: boolean;
  maxstacksize: number;
  source: SourceText;
  /** moonsieve adds this field. */
  origin: CodeOrigin;
  /** The lines of the function's chunk that hold more than the close of a block or a list. */
  statementLines: ReadonlySet<number>;
}

export interface LuaClosure extends Closure {
  p: Proto;
  upvals: Slot[];
}

/** One call that is in progress. */
export interface Frame {
  func: Slot;
  funcOff: number;
  top: number;
  l_base: number;
  l_code: Instruction[];
  l_savedpc: number;
  nresults: number;
  callstatus: number;
  previous: Frame | null;
  next: null;
  /** moonsieve adds this field, to limit how deep calls nest. */
  depth: number;
  /** moonsieve adds this field. The next call that this one makes uses that frame again. */
  spare: Frame | undefined;
}

/** The bit of `callstatus` that marks a Lua function's frame. */
export const LUA_FRAME = 2;

/** The state that a run's threads share. */
export interface SharedState {
  id_counter: number;
  /** The name of each metamethod, by its number in `TMS`. */
  tmname: readonly Bytes[];
  /** The metatable for each type tag, for the types whose values have no metatable of their own. */
  mt: (Table | null)[];
}

export interface Thread {
  l_G: SharedState;
  stack: Slot[];
  top: number;
  stack_last: number;
  ci: Frame;
  hookmask: number;
  errfunc: number;
  nCcalls: number;
  /** The number of calls in progress that a yield cannot cross. */
  nny: number;
  /** moonsieve adds this field. It is the thread that resumed this one. */
  parent: Thread | undefined;
  /** moonsieve adds this field. It has the index of each register that is an open upvalue, in ascending order. */
  captured: number[];
}

export interface ParserToken {
  token: number;
  seminfo: { r: number; ts: SourceText | null };
}

export interface ParserState {
  L: Thread;
  t: ParserToken;
  lookahead: ParserToken;
  fs: unknown;
  h: unknown;
  linenumber: number;
  lastline: number;
  source: SourceText;
  envn: SourceText;
}

type Opcode = `OP_${
  | 'LOADK'
  | 'LOADBOOL'
  | 'GETTABUP'
  | 'SETTABUP'
  | 'SETTABLE'
  | 'POW'
  | 'BXOR'
  | 'BNOT'
  | 'CONCAT'
  | 'JMP'
  | 'CALL'
  | 'TAILCALL'
  | 'RETURN'
  | 'FORLOOP'
  | 'FORPREP'
  | 'TFORLOOP'
  | 'CLOSURE'
  | 'EXTRAARG'}`;

interface FengariModules {
  lobject: {
    TValue: { new (type: number, value: unknown): Slot; prototype: object };
    LClosure: { new (thread: Thread, upvalues: number): LuaClosure; prototype: object };
    luaO_arith(thread: null, operator: number, left: Slot, right: Slot, result: Slot): void;
  };
  ltable: {
    luaH_new(thread: Thread): unknown;
    luaH_get(thread: Thread, table: unknown, key: Slot): Slot;
    luaH_setfrom(thread: Thread, table: unknown, key: Slot, value: Slot): void;
  };
  ltm: {
    TMS: { TM_EQ: number; TM_CALL: number; TM_POW: number; TM_BXOR: number; TM_BNOT: number };
    luaT_trybinTM(thread: Thread, left: Slot, right: Slot, result: Slot, event: number): void;
    luaT_gettmbyobj(thread: Thread, value: Slot, event: number): Slot;
    luaT_callorderTM(thread: Thread, left: Slot, right: Slot, event: number): boolean | null;
  };
  lvm: {
    tonumber(value: Slot): number | false;
    luaV_execute(thread: Thread): void;
    luaV_finishOp(thread: Thread): void;
    luaV_gettable(thread: Thread, table: Slot, key: Slot, result: number): void;
    luaV_equalobj(thread: Thread, left: Slot, right: Slot): number;
    luaV_lessthan(thread: Thread, left: Slot, right: Slot): number;
  };
  ldebug: { luaG_typeerror(thread: Thread, value: Slot, action: Uint8Array): never };
  lfunc: { Proto: { prototype: object } };
  llex: { FIRST_RESERVED: number; luaX_tokens: Uint8Array[] };
  lparser: {
    Dyndata: new () => unknown;
    luaY_parser(thread: Thread, input: unknown, buffer: null, data: unknown, name: Uint8Array): LuaClosure;
  };
  lopcodes: { OpCodesI: Record<Opcode, number>; testTMode(opcode: number): number };
  ldo: object;
}
