import { type LoadOptions, loadAll, type State } from 'js-yaml';
import type { Place } from '../model/errors.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { placeAt, type TextFile } from './input.ts';

interface Node {
  /** Of the content, after any anchor or tag. */
  start: number;
  end: number;
  value?: unknown;
  kind?: string | null;
  /** Of a mapping: keys and values in turn. */
  children: Node[];
  /** Of an alias: the node that it repeats. */
  target?: Node;
}

/** A field: where its key or list item stands, and its value. */
interface Field {
  at: number;
  node: Node;
}

const BEFORE_CONTENT = /\s+|#.*|[&!][^\s,[\]{}]*/y;
const ALIAS = /\*([^\s,[\]{}]+)/y;
const AFTER_KEY = /\s*:/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Parses again, and records each node as the parser reports it. Returns the root of each document. */
function traceNodes(text: string, options: LoadOptions): Node[] {
  const stream: Node = { start: 0, end: 0, children: [] };
  const open = [stream];
  const anchors = new Map<string, Node>();
  loadAll(text, null, {
    ...options,
    listener(event, { position, result, kind, anchor }: State & { anchor?: string | null }) {
      if (event === 'open') {
        let start = position;
        while (matchAt(BEFORE_CONTENT, text, start)) start = BEFORE_CONTENT.lastIndex;
        open.push({ start, end: position, children: [] });
        return;
      }
      const closed = Object.assign(open.pop() ?? stream, { end: position, value: result as unknown, kind });
      // The parser first tries a value as the key of a mapping, and so reports it twice, one inside the other.
      const [inner] = closed.children;
      const node = inner && closed.children.length === 1 && inner.value === closed.value ? inner : closed;
      if (!kind) node.target = anchors.get(matchAt(ALIAS, text, node.start)?.[1] ?? '');
      if (anchor) anchors.set(anchor, node);
      open.at(-1)?.children.push(node);
    },
  });
  return stream.children;
}

function itemOf({ value, children }: Node, index: number): Field | undefined {
  // An empty item has no node.
  let next = 0;
  const nodes = (value as unknown[]).map((item) => (children[next]?.value === item ? children[next++] : undefined));
  const node = nodes[index];
  return node && { at: node.start, node };
}

function membersOf(text: string, { kind, children }: Node): (Field & { key: string })[] {
  if (kind !== 'mapping') return [];
  const members = [];
  for (let index = 0; index < children.length; index++) {
    const name = children[index];
    // In `{a, b: 1}`, the key `a` has no value.
    const node = name && matchAt(AFTER_KEY, text, name.end) ? children[++index] : name;
    if (name && node) members.push({ key: String(name.value), at: name.start, node });
  }
  return members;
}

function memberOf(text: string, mapping: Node, name: string): Field | undefined {
  const members = membersOf(text, mapping);
  const merged = members
    .flatMap(({ key, node }) => (key !== '<<' ? [] : node.kind === 'sequence' ? node.children : node))
    .find(({ value }) => Object.hasOwn(Object(value) as object, name));
  return members.findLast(({ key }) => key === name) ?? (merged && fieldOf(text, merged, name));
}

function fieldOf(text: string, parent: Node, step: PropertyKey): Field | undefined {
  const node = parent.target ?? parent;
  return node.kind === 'sequence' ? itemOf(node, Number(step)) : memberOf(text, node, String(step));
}

/** Where a document that gives both apiVersion and kind twice starts to repeat them. */
export function findSecondHeading(input: TextFile, options: LoadOptions): Place | undefined {
  for (const root of traceNodes(input.text, options)) {
    const members = membersOf(input.text, root);
    const [apiVersion, kind] = ['apiVersion', 'kind'].map((name) => members.filter(({ key }) => key === name)[1]);
    if (apiVersion && kind) return placeAt(input, Math.min(apiVersion.at, kind.at));
  }
  return undefined;
}

/** The Origin of each document of a file that has parsed, by its index. Nothing is traced until a place is asked for. */
export function yamlOrigins(input: TextFile, options: LoadOptions): (index: number) => Origin {
  let roots: Node[] | undefined;
  const locate = (index: number, path: FieldPath): Field => {
    roots ??= traceNodes(input.text, options);
    const root = roots[index] ?? { start: 0, end: 0, children: [] };
    let field = { at: root.start, node: root };
    for (const step of path) {
      const child = fieldOf(input.text, field.node, step);
      if (!child) break;
      field = child;
    }
    return field;
  };
  return (index) => ({
    field: (path) => placeAt(input, locate(index, path).at),
    script(path) {
      const { node } = locate(index, path);
      const { start } = node.target ?? node;
      const { file, line } = placeAt(input, start);
      const style = input.text[start];
      if (style === '|') return { file, line: line + 1 };
      return { file, line: style === '>' ? line + 1 : line, inline: true };
    },
  });
}
