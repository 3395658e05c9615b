import { createRequire } from 'node:module';
import { compareText, type Json } from '../../../model/json.ts';
import { escapeCharacter } from '../../../model/text.ts';
import type { readYaml } from '../../../yaml/parse.ts';
import type { writeYaml } from '../../../yaml/write.ts';
import { fromJson } from '../json.ts';
import { formatNumber } from '../number.ts';
import type { Table } from '../table.ts';
import { type Bytes, createTooDeepError, LuaException, type LuaValue, MAX_DEPTH, toBytes, toText } from '../value.ts';
import { raiseValue } from '../vm/errors.ts';
import { findScriptLine } from '../vm/threads.ts';
import { defineLibrary, type LibraryFunction } from './arguments.ts';

// Implements `require("json")`, the module with which Sveltos scripts read and write JSON and YAML.

/** Few scripts use YAML, so the process starts without it. */
function loadYaml(): { readYaml: typeof readYaml; writeYaml: typeof writeYaml } {
  return createRequire(import.meta.url)('#bundles/sandbox-yaml');
}

/** Writes a JSON string as Go does, which also escapes what is unsafe inside HTML. */
function quote(bytes: Bytes): string {
  return JSON.stringify(toText(bytes)).replace(/[<>&\u2028\u2029]/g, escapeCharacter);
}

function encodeTable(table: Table, open: Set<Table>): string {
  const entries = [...table.entries()];
  if (entries.every(([key]) => typeof key === 'number')) {
    if (entries.some(([key], at) => key !== at + 1)) raiseValue('cannot encode sparse array');
    return `[${entries.map(([, item]) => encode(item, open)).join(',')}]`;
  }
  const members = entries.map(([key, value]) =>
    typeof key === 'string' ? { key, value } : raiseValue('cannot encode mixed or invalid key types'),
  );
  members.sort((a, b) => compareText(a.key, b.key));
  return `{${members.map(({ key, value }) => `${quote(key)}:${encode(value, open)}`).join(',')}}`;
}

function encode(value: LuaValue, open = new Set<Table>()): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'number' && !Number.isFinite(value)) raiseValue(`cannot encode ${formatNumber(value)} to JSON`);
  if (typeof value !== 'object') return String(value ?? null);
  if (value.type !== 'table') raiseValue(`cannot encode ${value.type} to JSON`);
  if (open.has(value)) raiseValue('cannot encode recursively nested tables to JSON');
  if (open.size >= MAX_DEPTH) throw createTooDeepError('the tables given to json', findScriptLine());
  const text = encodeTable(value, open.add(value));
  open.delete(value);
  return text;
}

function defineEncoder(finish: (json: string) => string): LibraryFunction {
  return (args) => {
    const value = args.any(1);
    try {
      return toBytes(finish(encode(value)));
    } catch (error) {
      if (!(error instanceof LuaException)) throw error;
      return [undefined, error.value];
    }
  };
}

/** The error message is fixed, because a parser's own message quotes its input and changes with its version. */
function defineDecoder(format: string, parse: (text: string) => Json): LibraryFunction {
  return (args) => {
    const text = toText(args.string(1));
    try {
      return fromJson(parse(text));
    } catch {
      return [undefined, `invalid ${format}`];
    }
  };
}

/** As in Sveltos, only the first document is read. */
function parseFirstYamlDocument(text: string): Json {
  const [document] = loadYaml().readYaml('text', text);
  return document?.value ?? null;
}

/** On failure, each function returns nil and a message. */
export const JSON_MODULE = defineLibrary({
  decode: defineDecoder('JSON', JSON.parse),
  encode: defineEncoder((json) => json),
  fromYAML: defineDecoder('YAML', parseFirstYamlDocument),
  toYAML: defineEncoder((json) => loadYaml().writeYaml(JSON.parse(json), { noArrayIndent: true, sortKeys: true })),
});
