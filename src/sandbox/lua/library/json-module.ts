import { createRequire } from 'node:module';
import { compareText, type Json } from '../../../model/json.ts';
import { escapeCharacter } from '../../../model/text.ts';
import type { readYaml } from '../../../yaml/parse.ts';
import type { writeYaml } from '../../../yaml/write.ts';
import { type Bytes, toBytes, toText } from '../bytes.ts';
import { Fault, MAX_DEPTH, tooDeep } from '../fault.ts';
import { fromJson } from '../json.ts';
import { numberToText } from '../number.ts';
import type { Table, Value } from '../value.ts';
import { raiseValue, scriptLine } from '../vm/threads.ts';
import { type Body, library } from './arguments.ts';

/** Few scripts use YAML, so the process starts without it. */
function loadYaml(): { readYaml: typeof readYaml; writeYaml: typeof writeYaml } {
  return createRequire(import.meta.url)('#sandbox-yaml');
}

/** Go also escapes what is unsafe inside HTML. */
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

function encode(value: Value, open = new Set<Table>()): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'number' && !Number.isFinite(value)) raiseValue(`cannot encode ${numberToText(value)} to JSON`);
  if (typeof value !== 'object') return String(value ?? null);
  if (value.type !== 'table') raiseValue(`cannot encode ${value.type} to JSON`);
  if (open.has(value)) raiseValue('cannot encode recursively nested tables to JSON');
  if (open.size >= MAX_DEPTH) throw tooDeep('the tables given to json', scriptLine());
  const text = encodeTable(value, open.add(value));
  open.delete(value);
  return text;
}

function encoder(finish: (json: string) => string): Body {
  return (args) => {
    const value = args.any(1);
    try {
      return toBytes(finish(encode(value)));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return [undefined, error.value];
    }
  };
}

/** The message is ours, because the parsers' own quote their input and change with their versions. */
function decoder(format: string, parse: (text: string) => Json): Body {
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
function parseYaml(text: string): Json {
  const [document] = loadYaml().readYaml('text', text);
  return document?.value ?? null;
}

/** Sveltos' `json` module. A failure is nil and a message. */
export const JSON_MODULE = library({
  decode: decoder('JSON', JSON.parse),
  encode: encoder((json) => json),
  fromYAML: decoder('YAML', parseYaml),
  toYAML: encoder((json) => loadYaml().writeYaml(JSON.parse(json), { noArrayIndent: true, sortKeys: true })),
});
