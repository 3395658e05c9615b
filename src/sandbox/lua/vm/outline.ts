import { toText } from '../value.ts';
import { CONSTANT_BIT, type Instruction, ldebug, lopcodes, OP, type Proto, type Thread } from './fengari.ts';
import { type Chunk, ENVIRONMENT } from './parser.ts';
import { unbox } from './slots.ts';
import { getProto, running } from './threads.ts';

// Inspects a compiled Lua script to find which lines can run and which globals it uses, and traces the lines of a run.
// Test coverage and `moonsieve check` are built on this. It reads the bytecode of fengari, the Lua VM, whose opcodes and
// operands (A, Bx, sBx, C) are those of lopcodes.h in Lua 5.3.

export interface ScriptOutline {
  /** The lines that a trace can report, in ascending order. */
  lines: number[];
  /** Each global with each line that reads it. */
  globalsRead: { name: string; line: number }[];
  globalsWritten: string[];
}

const LINE_HOOK = 4;

/**
 * Lists the instructions that can run after the one at `pc`. The VM runs a comparison together with the jump that
 * follows it, so that jump never counts as an instruction of its own.
 */
function listNextInstructions(code: Instruction[], pc: number): number[] {
  const { opcode, sBx, C } = code[pc] as Instruction;
  const next = code[pc + 1] as Instruction;
  if (opcode === OP.OP_RETURN) return [];
  if (opcode === OP.OP_JMP || opcode === OP.OP_FORPREP) return [pc + 1 + sBx];
  if (opcode === OP.OP_FORLOOP) return [pc + 1, pc + 1 + sBx];
  if (lopcodes.testTMode(opcode) || next.opcode === OP.OP_TFORLOOP) return [pc + 2, pc + 2 + next.sBx];
  return [(opcode === OP.OP_LOADBOOL && C !== 0) || next.opcode === OP.OP_EXTRAARG ? pc + 2 : pc + 1];
}

function* listReachableInstructions(proto: Proto): Generator<[Proto, number]> {
  const seen = new Set([0]);
  for (const pc of seen) {
    yield [proto, pc];
    const { opcode, Bx } = proto.code[pc] as Instruction;
    if (opcode === OP.OP_CLOSURE) yield* listReachableInstructions(proto.p[Bx] as Proto);
    for (const next of listNextInstructions(proto.code, pc)) seen.add(next);
  }
}

/**
 * Returns the line that an instruction counts towards, if any. fengari puts the creation of a function, and the return
 * that is implied at its end, on the function's last line, though that line does not run.
 */
function findCountedLine({ code, lineinfo, statementLines }: Proto, pc: number): number | undefined {
  const line = lineinfo[pc] ?? 0;
  return pc < code.length - 1 && code[pc]?.opcode !== OP.OP_CLOSURE && statementLines.has(line) ? line : undefined;
}

/** Past 256 constants a key no longer fits in its instruction, and is loaded into a register first. */
function findConstantKey({ code, k }: Proto, pc: number, operand: number): string | undefined {
  let at = operand - CONSTANT_BIT;
  for (let before = pc - 1; at < 0 && before >= 0; before--) {
    const { opcode, A, Bx } = code[before] as Instruction;
    if (opcode === OP.OP_LOADK && A === operand) at = Bx;
  }
  const constant = k[at];
  const key = constant && unbox(constant);
  return typeof key === 'string' ? toText(key) : undefined;
}

function findAccessedGlobal(proto: Proto, pc: number, access: 'read' | 'write'): string | undefined {
  const { opcode, A, B, C } = proto.code[pc] as Instruction;
  const [expected, upvalue, key] = access === 'read' ? [OP.OP_GETTABUP, B, C] : [OP.OP_SETTABUP, A, B];
  if (opcode !== expected || proto.upvalues[upvalue]?.name.bytes !== ENVIRONMENT) return undefined;
  return findConstantKey(proto, pc, key);
}

export function buildOutline(chunk: Chunk): ScriptOutline {
  const lines = new Set<number>();
  const reads = new Map<string, { name: string; line: number }>();
  const written = new Set<string>();
  for (const [proto, pc] of listReachableInstructions(chunk.main)) {
    const counted = findCountedLine(proto, pc);
    if (counted !== undefined) lines.add(counted);
    const line = proto.lineinfo[pc] ?? 0;
    const name = findAccessedGlobal(proto, pc, 'read');
    if (name !== undefined) reads.set(`${line} ${name}`, { name, line });
    const target = findAccessedGlobal(proto, pc, 'write');
    if (target !== undefined) written.add(target);
  }
  return {
    lines: [...lines].sort((a, b) => a - b),
    globalsRead: [...reads.values()].sort((a, b) => a.line - b.line),
    globalsWritten: [...written].sort(),
  };
}

/** Calls `report` each time that the current run moves to another line of the script or of its modules. */
export function traceLines(report: (line: number) => void): void {
  let last: number | undefined;
  running.thread.hookmask = LINE_HOOK;
  // This replaces fengari's line hook for the whole process. Only a thread whose hookmask is set calls it.
  Object.assign(ldebug, {
    luaG_traceexec({ ci }: Thread): void {
      const proto = getProto(ci);
      const line = proto?.origin === 'script' ? findCountedLine(proto, ci.l_savedpc - 1) : undefined;
      if (line === undefined || line === last) return;
      last = line;
      report(line);
    },
  });
}
