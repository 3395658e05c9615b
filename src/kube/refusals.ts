import { hasReason } from '../model/errors.ts';

// This file parses the message with which an API server refuses a write. That message is written for a person, and
// often echoes the whole object or patch before it names the cause.

const MAX_SHOWN_VALUE = 100;
const VALUE_LABEL = /(patch: )?(Invalid|Unsupported|Duplicate) value: /g;

/** Matches a quoted string, a bracket, or the `: ` that ends a value. */
const VALUE_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]|[}\]]|: /gs;

/** Matches the ways in which the validation of built-in kinds says that two fields are mutually exclusive. */
const EXCLUSIVE =
  /(?:may|must) not be (?:specified|set|used)|more than (?:1|one)|only (?:be (?:specified|set|used)|allowed)|both set|set both|must be empty|mutually exclusive/;

/** These causes quote no value, so they may be shown for a Secret too. */
const VALUE_FREE_CAUSES = [
  /cannot unmarshal (?:string|number|bool|array|object) into Go struct field [\w.]+ of type [\w.[\]]+/,
  /(?<=\): |\n +)(?:\.[-\w]+)+: expected (?:string|boolean|numeric|map|list)(?=[, ])/,
  /unrecognized type: \w+$|cannot (?:restore \w+ from|convert \w+ to) \w+$/,
  /illegal base64 data|field is immutable|quantities must match the regular expression/,
];

/** A field that the server refuses because another one is set. `rule` is the server's wording, without the value. */
export interface FieldClash {
  field: string;
  rule: string;
}

/** What a caller can act on when the server has refused the content of a write. It is the error's `cause`. */
export class WriteRefusal {
  readonly clashes: FieldClash[];
  /** A list has the same key twice, which only server-side apply refuses. */
  readonly hasDuplicateKeys: boolean;
  /** The patched object does not decode, for example because a number is given as a string. */
  readonly isUndecodable: boolean;

  constructor(message: string, causes: readonly { field?: string; message?: string }[]) {
    this.clashes = causes
      .map(({ field = '', message: text = '' }) => ({ field, rule: text.split(': ').at(-1) ?? '' }))
      .filter(({ rule }) => EXCLUSIVE.test(rule));
    this.hasDuplicateKeys = /^failed to (?:create|prune|merge|compare).*: duplicate entries for key/s.test(message);
    this.isUndecodable = causes.some(({ field }) => field === 'patch') && !message.includes('strict decoding error');
  }
}

export function findRefusal(error: unknown): WriteRefusal | undefined {
  return hasReason(error, 'Rejected') && error.cause instanceof WriteRefusal ? error.cause : undefined;
}

/** Returns the length of the value that a text begins with, whether that is a string, JSON or a Go literal. */
function measureValue(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(VALUE_TOKEN)) {
    if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') depth--;
    else if (depth > 0) continue;
    if (depth < 0 || token === ': ') return index;
    if (depth === 0 && /^(?:$|, |\]$)/.test(text.slice(index + token.length))) return index + token.length;
  }
  return text.length;
}

/** Removes the server's echo of a patched object, and shortens every other long value to an ellipsis. */
export function removeEchoes(message: string): string {
  let [kept, position] = ['', 0];
  for (const { 0: label, 1: isPatch, index } of message.matchAll(VALUE_LABEL)) {
    if (index < position) continue;
    const start = index + label.length;
    const end = start + measureValue(message.slice(start));
    const value = end - start > MAX_SHOWN_VALUE ? '…' : message.slice(start, end);
    kept += message.slice(position, index) + (isPatch ? 'the patch is invalid' : label + value);
    position = end;
  }
  return (kept + message.slice(position)).replace(/^ *"" is invalid: /, '');
}

/** Returns the causes in a message that cannot quote a value. Pass the message through `removeEchoes` first. */
export function listValueFreeCauses(message: string): string[] {
  return VALUE_FREE_CAUSES.flatMap((pattern) => pattern.exec(message)?.[0] ?? []);
}
