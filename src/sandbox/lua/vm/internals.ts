// The shapes of fengari 0.1.5's own data, which its package does not declare. The names are fengari's.
import type { Closure, Table } from '../value.ts';
import type { Text } from './text.ts';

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

/** Added to an operand that is a constant's index rather than a register's. */
export const CONSTANT_BIT = 256;

/** The policy's script, text given to `loadstring`, or a module in lua/lib. */
export type Origin = 'script' | 'loaded' | 'library';

export interface Proto {
  code: Instruction[];
  lineinfo: number[];
  k: Slot[];
  p: Proto[];
  upvalues: { name: Text }[];
  numparams: number;
  is_vararg: boolean;
  maxstacksize: number;
  source: Text;
  /** Ours. */
  origin: Origin;
}

export interface LuaClosure extends Closure {
  p: Proto;
  upvals: Slot[];
}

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
  /** Ours. */
  depth: number;
}

/** The bit of `callstatus` that marks a Lua function's frame. */
export const LUA_FRAME = 2;

export interface Shared {
  id_counter: number;
  tmname: Text[];
  /** By type tag, for the types whose values have no metatable of their own. */
  mt: (Table | null)[];
}

export interface Thread {
  l_G: Shared;
  stack: Slot[];
  top: number;
  stack_last: number;
  ci: Frame;
  hookmask: number;
  errfunc: number;
  nCcalls: number;
  /** Calls in progress that a yield cannot cross. */
  nny: number;
  /** Ours: the thread that resumed this one. */
  parent: Thread | undefined;
}

export interface ParserToken {
  token: number;
  seminfo: { r: number; ts: Text | null };
}

export interface ParserState {
  L: Thread;
  t: ParserToken;
  lookahead: ParserToken;
  fs: unknown;
  h: unknown;
  linenumber: number;
  lastline: number;
  source: Text;
  envn: Text;
}

type Opcode = `OP_${
  | 'LOADK'
  | 'LOADBOOL'
  | 'GETTABUP'
  | 'SETTABUP'
  | 'SETTABLE'
  | 'POW'
  | 'BXOR'
  | 'JMP'
  | 'CALL'
  | 'TAILCALL'
  | 'RETURN'
  | 'FORLOOP'
  | 'FORPREP'
  | 'TFORLOOP'
  | 'CLOSURE'
  | 'EXTRAARG'}`;

export interface Modules {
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
    TMS: { TM_EQ: number; TM_CALL: number; TM_POW: number; TM_BXOR: number };
    luaT_trybinTM(thread: Thread, left: Slot, right: Slot, result: Slot, event: number): void;
    luaT_init(thread: Pick<Thread, 'l_G'>): void;
    luaT_gettmbyobj(thread: Thread, value: Slot, event: number): Slot;
    luaT_callorderTM(thread: Thread, left: Slot, right: Slot, event: number): boolean | null;
  };
  lvm: {
    tonumber(value: Slot): number | false;
    luaV_execute(thread: Thread): void;
    luaV_finishOp(thread: Thread): void;
    luaV_gettable(thread: Thread, table: Slot, key: Slot, result: number): void;
    luaV_lessthan(thread: Thread, left: Slot, right: Slot): number;
  };
  ldebug: { luaG_typeerror(thread: Thread, value: Slot, action: Uint8Array): never };
  lfunc: { Proto: { prototype: object }; luaF_close(thread: Thread, level: number): void };
  llex: { FIRST_RESERVED: number; luaX_tokens: Uint8Array[] };
  lparser: {
    Dyndata: new () => unknown;
    luaY_parser(thread: Thread, input: unknown, buffer: null, data: unknown, name: Uint8Array): LuaClosure;
  };
  lopcodes: { OpCodesI: Record<Opcode, number>; testTMode(opcode: number): number };
  ldo: object;
}
