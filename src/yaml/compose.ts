import { loadAll, type State, YAMLException } from 'js-yaml';
import { isJsonObject } from '../model/json.ts';
import { findStart, type MappingEntry, matchAt, YamlError, type YamlNode } from './node.ts';
import {
  checkAlias,
  checkAnchor,
  checkDashes,
  checkFlowEntries,
  checkLineBreaks,
  checkLineStarts,
  checkScalar,
  DUPLICATE_KEY,
  explainSyntaxError,
  MAX_DEPTH,
  ODD_LINE_BREAK,
} from './refusals.ts';
import { CORE_TAG, EXACT_SCHEMA, nameNumberKey, ROUNDING_SCHEMA } from './scalars.ts';

// Parses YAML text into nodes that know their offsets, which YAML's specification calls composing. js-yaml does the
// parsing, and this file listens to it and corrects the keys and `<<` merges to be as kubectl reads them.

export interface YamlOptions {
  /** Refuses a key that a mapping gives twice. Otherwise the last wins, as in kubectl. */
  uniqueKeys?: boolean;
  /** Gives an integer beyond 2^53 as a bigint. Otherwise it is rounded. */
  exactIntegers?: boolean;
  /** Refuses every alias. */
  refuseAliases?: boolean;
  /**
   * Accepts a mapping as a key, which is how YAML reads `{{ .Values.name }}`. It is for a caller that inspects
   * templates.
   */
  allowTemplates?: boolean;
}

export interface ComposeOptions extends YamlOptions {
  /** Keeps the nodes of every field. Otherwise only a root, and a list with `items`, keep their members. */
  allNodes?: boolean;
  /** It is called with the number of keys that each `<<` is about to copy, and may throw. */
  onMerge?: (keys: number, offset: number) => void;
}

const NO_NODES: readonly YamlNode[] = [];
const ALIAS = /\*[^\s,[\]{}]+/y;
const COLON_AHEAD = /[ \t]*:|(?:\s|#.*[\r\n])*:\s/y;
const MERGE_TAG = `${CORE_TAG}merge`;
const TAGS_OF_MERGE_KEYS = new Set<string | null>(['?', '!', MERGE_TAG]);

/** An assignment would take the key `__proto__` for the object's prototype. */
function setKey(mapping: object, name: string, value: unknown): void {
  Object.defineProperty(mapping, name, { value, configurable: true, enumerable: true, writable: true });
}

/** Follows js-yaml as it parses, to learn where each value stands and in which order a mapping gives its keys. */
class Composer {
  /** The nodes that have ended and have no parent yet. In the end, these are the documents. */
  readonly nodes: YamlNode[] = [];
  /** It lists every scalar, and is set only if the text has an `ODD_LINE_BREAK`. */
  readonly scalars?: YamlNode[];
  /** These two stacks have the offset of each open node, and the index in `nodes` of its first child. */
  readonly #offsets: number[] = [];
  readonly #firstChildren: number[] = [];
  readonly #anchors = new Map<string, YamlNode>();
  readonly #text: string;
  readonly #options: ComposeOptions;

  constructor(text: string, options: ComposeOptions) {
    this.#text = text;
    this.#options = options;
    if (text.search(ODD_LINE_BREAK) >= 0) this.scalars = [];
  }

  open({ position }: State): void {
    this.#offsets.push(position);
    this.#firstChildren.push(this.nodes.length);
  }

  close({ position, result, kind, tag = null, anchor }: State & { tag?: string | null; anchor?: string | null }): void {
    const firstChild = this.#firstChildren.pop() ?? 0;
    const children = firstChild < this.nodes.length ? this.nodes.splice(firstChild) : NO_NODES;
    const closed: YamlNode = { from: this.#offsets.pop() ?? 0, end: position, value: result, kind, tag };
    const inner = children[0];
    if (kind === 'scalar' || !kind) checkScalar(this.#text, closed, inner);
    // The parser first tries a value as the key of a mapping, and so reports it twice, one inside the other.
    const isRepeat = inner && children.length === 1 && Object.is(inner.value, result);
    const node = isRepeat ? inner : this.#complete(closed, children);
    if (anchor) {
      checkAnchor(this.#text, anchor, closed);
      // Of two anchors with one name, the one that starts later wins, even if it is inside the other.
      if ((this.#anchors.get(anchor)?.from ?? 0) <= node.from) this.#anchors.set(anchor, node);
    }
    this.nodes.push(node);
  }

  #complete(node: YamlNode, children: readonly YamlNode[]): YamlNode {
    if (node.kind === 'scalar') {
      this.scalars?.push(node);
      return node;
    }
    const start = findStart(this.#text, node);
    const first = this.#text[start];
    if (first === '[' || first === '{') checkFlowEntries(this.#text, children);
    if (node.kind === 'mapping') this.#completeMapping(node, children);
    else if (node.kind === 'sequence') this.#completeSequence(node, children);
    else if (first === '*' && start < node.end) this.#completeAlias(node, start);
    if (first === '-' && node.items?.includes(undefined)) checkDashes(this.#text, start, node.end, children);
    return node;
  }

  #completeAlias(node: YamlNode, start: number): void {
    node.from = start;
    if (this.#options.refuseAliases) throw new YamlError('YAML aliases are not allowed here: write them out', start);
    node.target = this.#anchors.get(matchAt(ALIAS, this.#text, start)?.slice(1) ?? '');
    checkAlias(node, node.target);
  }

  #completeSequence(sequence: YamlNode, children: readonly YamlNode[]): void {
    let next = 0;
    sequence.items = (sequence.value as unknown[]).map((value) => {
      const child = children[next];
      if (Object.is(child?.value, value)) return children[next++];
      if (!child || value === null) return undefined;
      // In `[a: 1]`, the parser reports the key and the value, and not the mapping that they make.
      const entries = children.slice(next, next + (this.#hasValue(child) ? 2 : 1));
      next += entries.length;
      const pair: YamlNode = { from: child.from, end: (entries[1] ?? child).end, value, kind: 'mapping', tag: null };
      this.#completeMapping(pair, entries);
      return pair;
    });
  }

  #hasValue({ end }: YamlNode): boolean {
    return this.#text[end] === ':' || matchAt(COLON_AHEAD, this.#text, end) !== undefined;
  }

  /** Nearly every mapping has only strings as keys, and no `<<`. The parser's value for it is then kubectl's. */
  #hasOrdinaryKeys(children: readonly YamlNode[]): boolean {
    for (let index = 0; index < children.length; index += 2) {
      const key = children[index] as YamlNode;
      if (typeof key.value !== 'string' || key.value === '<<' || key.tag === MERGE_TAG) return false;
      if (!this.#hasValue(key)) return false;
    }
    return true;
  }

  #completeMapping(mapping: YamlNode, children: readonly YamlNode[]): void {
    const isRoot = this.#offsets.length === 0;
    const keepsMembers = isRoot || this.#options.allNodes || Object.hasOwn(mapping.value as object, 'items');
    if (!keepsMembers && !this.#options.uniqueKeys && this.#hasOrdinaryKeys(children)) return;
    const members: MappingEntry[] = [];
    let differs = false;
    for (let index = 0; index < children.length; index++) {
      const key = children[index] as YamlNode;
      const node = this.#hasValue(key) ? children[++index] : undefined;
      // The parser also reports a key that it looked for and did not find.
      if (!node && !key.kind && !key.target && !key.tag) continue;
      const isMerge = key.value === '<<' && TAGS_OF_MERGE_KEYS.has(key.tag);
      differs ||= isMerge || key.tag === MERGE_TAG || typeof key.value === 'number';
      members.push({ name: this.#nameKey(key), key, node, isMerge });
    }
    if (this.#options.uniqueKeys) this.#checkUnique(members);
    if (differs) this.#assignInOrder(mapping.value as Record<string, unknown>, members);
    if (keepsMembers) mapping.members = members;
  }

  #nameKey(key: YamlNode): string {
    const { value } = key;
    if (typeof value === 'string') return value;
    if (typeof value === 'number') {
      const written = key.target ?? key;
      return nameNumberKey(value, this.#text.slice(findStart(this.#text, written), written.end), written.tag);
    }
    if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
    if (this.#options.allowTemplates) return '';
    const message =
      value === null
        ? 'invalid YAML: a key is empty or null: quote it'
        : 'invalid YAML: a mapping or a list as a key: if this is a template, render it first';
    throw new YamlError(message, findStart(this.#text, key));
  }

  #checkUnique(members: readonly MappingEntry[]): void {
    const names = new Set<string>();
    for (const { name, key } of members.filter(({ isMerge }) => !isMerge)) {
      if (names.has(name)) throw new YamlError(DUPLICATE_KEY, findStart(this.#text, key));
      names.add(name);
    }
  }

  /** As in kubectl, a `<<` overwrites the keys above it, and in a list of merges the first mapping wins. */
  #assignInOrder(mapping: Record<string, unknown>, members: readonly MappingEntry[]): void {
    for (const name of Object.keys(mapping)) delete mapping[name];
    for (const { name, key, node, isMerge } of members) {
      const value = node?.value ?? null;
      if (!isMerge) setKey(mapping, name, value);
      else for (const source of [value].flat().reverse()) this.#merge(mapping, source, findStart(this.#text, key));
    }
  }

  #merge(mapping: object, source: unknown, offset: number): void {
    if (!isJsonObject(source)) throw new YamlError('invalid YAML: << takes a mapping, or a list of mappings', offset);
    const entries = Object.entries(source);
    this.#options.onMerge?.(entries.length + 1, offset);
    for (const [name, value] of entries) setKey(mapping, name, value);
  }
}

/** Parses the text, and returns the root of each document in it. Throws YamlFault. */
export function composeYaml(text: string, options: ComposeOptions): YamlNode[] {
  checkLineStarts(text);
  const composer = new Composer(text, options);
  const loadOptions = {
    schema: options.exactIntegers ? EXACT_SCHEMA : ROUNDING_SCHEMA,
    json: true,
    // The parser also counts the scalar at the bottom, and its first try at reading a value as a key.
    maxDepth: MAX_DEPTH + 2,
    listener: (event: string, state: State) => (event === 'open' ? composer.open(state) : composer.close(state)),
  };
  let syntaxError: YamlError | undefined;
  try {
    loadAll(text, null, loadOptions);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    syntaxError = explainSyntaxError(text, error);
  }
  // A line break that the parser did not see may be what made it fail.
  if (composer.scalars) checkLineBreaks(text, composer.scalars, syntaxError ? syntaxError.offset + 1 : text.length);
  if (syntaxError) throw syntaxError;
  return composer.nodes;
}
