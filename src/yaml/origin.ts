import type { Locate } from '../model/lines.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { findStart, type Member, type YamlNode } from './node.ts';

/** A field: its key, or the item of a list, and its value. */
interface Field {
  key: YamlNode;
  node?: YamlNode;
}

/** The text that the nodes' offsets count in, and the line of each offset. */
export interface Section {
  text: string;
  locate: Locate;
}

const hasKey = (node: YamlNode | undefined, name: string): boolean => Object.hasOwn(Object(node?.value), name);

function findMember(members: readonly Member[], name: string): Field | undefined {
  for (const member of members.toReversed()) {
    if (!member.isMerge && member.name === name) return member;
    const merged = member.isMerge ? (member.node?.target ?? member.node) : undefined;
    const source = (merged?.items ?? [merged]).find((node) => hasKey(node, name));
    if (source) return findChild(source, name);
  }
  return undefined;
}

function findChild(parent: YamlNode, step: PropertyKey): Field | undefined {
  const { items, members = [] } = parent.target ?? parent;
  if (!items) return findMember(members, String(step));
  const node = items[Number(step)];
  return node && { key: node, node };
}

/** The field at the path, or its nearest ancestor that has a node. */
function findField(root: YamlNode, path: FieldPath): Field & { isExact: boolean } {
  let field: Field = { key: root, node: root };
  for (const step of path) {
    const child = field.node && findChild(field.node, step);
    if (!child) return { ...field, isExact: false };
    field = child;
  }
  return { ...field, isExact: true };
}

/**
 * `root` has the nodes of the document and of its list items, so their lines cost nothing. `composeAll` parses the
 * document again with all of its nodes, and is called once, when a field inside an object is asked for.
 */
export function createOrigin({ text, locate }: Section, root: YamlNode, composeAll: () => YamlNode): Origin {
  let whole: YamlNode | undefined;
  const find = (path: FieldPath): Field => {
    const field = findField(whole ?? root, path);
    if (field.isExact || whole) return field;
    whole = composeAll();
    return findField(whole, path);
  };
  return {
    field: (path) => locate(findStart(text, find(path).key)),
    script(path) {
      const { key, node = key } = find(path);
      const start = findStart(text, node.target ?? node);
      const { file, line } = locate(start);
      const style = text[start];
      if (style === '|') return { file, line: line + 1 };
      return { file, line: style === '>' ? line + 1 : line, inline: true };
    },
  };
}
