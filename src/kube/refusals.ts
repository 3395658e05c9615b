import { hasReason } from '../model/errors.ts';

// The API server words a refusal for a person, and often repeats the whole object or patch before it names the cause.
// This file reads those words.

const MAX_SHOWN_VALUE = 100;
const VALUE_LABEL = /(patch: )?(Invalid|Unsupported|Duplicate) value: /g;

/** A quoted string, a bracket, or the `: ` that ends a value. */
const VALUE_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]|[}\]]|: /gs;

/** How the validation of built-in kinds says that a field cannot stand beside another. */
const EXCLUSIVE =
  /(?:may|must) not be (?:specified|set|used)|more than (?:1|one)|only (?:be (?:specified|set|used)|allowed)|both set|set both|must be empty|mutually exclusive/;

/** Causes that are worded without any value, and so may be shown for a Secret too. */
const VALUE_FREE = [
  /cannot unmarshal (?:string|number|bool|array|object) into Go struct field [\w.]+ of type [\w.[\]]+/,
  /(?<=\): |\n +)(?:\.[-\w]+)+: expected (?:string|boolean|numeric|map|list)(?=[, ])/,
  /unrecognized type: \w+$|cannot (?:restore \w+ from|convert \w+ to) \w+$/,
  /illegal base64 data|field is immutable|quantities must match the regular expression/,
];

/** A field that the server will not have beside another. `rule` is the server's wording, without the value. */
export interface Clash {
  field: string;
  rule: string;
}

/** What a caller can act on when the server has refused the content of a write. It is the error's `cause`. */
export class Refusal {
  readonly clashes: Clash[];
  /** A list has one key twice, which only server-side apply minds. */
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

export function findRefusal(error: unknown): Refusal | undefined {
  return hasReason(error, 'Rejected') && error.cause instanceof Refusal ? error.cause : undefined;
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

/** Lists the causes in a message that cannot hold a value. The message must be without its echoes. */
export function listValueFreeCauses(message: string): string[] {
  return VALUE_FREE.flatMap((pattern) => pattern.exec(message)?.[0] ?? []);
}
