import type { FieldPath, LineLocator, Origin } from '../model/origin.ts';
import { findStart, type MappingEntry, type YamlNode } from './node.ts';

// Finds the line of any field in a YAML document, following aliases and `<<` merges.

/** A field's key and value. For an item of a list, both are the item. */
interface FieldNodes {
  key: YamlNode;
  node?: YamlNode;
}

/** The part of a file between two `---` lines. The offsets of nodes count from the start of `text`. */
export interface YamlSection {
  text: string;
  locate: LineLocator;
}

const hasKey = (node: YamlNode | undefined, name: string): boolean => Object.hasOwn(Object(node?.value), name);

function findMember(members: readonly MappingEntry[], name: string): FieldNodes | undefined {
  for (const member of members.toReversed()) {
    if (!member.isMerge && member.name === name) return member;
    const merged = member.isMerge ? (member.node?.target ?? member.node) : undefined;
    const source = (merged?.items ?? [merged]).find((node) => hasKey(node, name));
    if (source) return findChild(source, name);
  }
  return undefined;
}

function findChild(parent: YamlNode, step: PropertyKey): FieldNodes | undefined {
  const { items, members = [] } = parent.target ?? parent;
  if (!items) return findMember(members, String(step));
  const node = items[Number(step)];
  return node && { key: node, node };
}

/** Finds the field at the path, or its nearest ancestor that has a node. */
function findField(root: YamlNode, path: FieldPath): FieldNodes & { isExact: boolean } {
  let field: FieldNodes = { key: root, node: root };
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
export function createOrigin({ text, locate }: YamlSection, root: YamlNode, composeAll: () => YamlNode): Origin {
  let whole: YamlNode | undefined;
  const find = (path: FieldPath): FieldNodes => {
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
