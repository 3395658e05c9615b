// Defines the tree that compose.ts builds from YAML text. It lets an error or a match name the line of a field.

export interface YamlNode {
  /** The offset at which the parser began to look for the node. `findStart` gives the start of its content. */
  from: number;
  end: number;
  value: unknown;
  /** It is `scalar`, `sequence` or `mapping`. An alias and an empty value have no kind. */
  kind: string | null;
  /** It is `?` for a string without quotes or a tag. */
  tag: string | null;
  /** The node that an alias repeats. */
  target?: YamlNode;
  /** An empty item of a sequence has no node. */
  items?: (YamlNode | undefined)[];
  /** The entries of a mapping, in the order in which they are written. */
  members?: MappingEntry[];
}

export interface MappingEntry {
  name: string;
  key: YamlNode;
  /** It is absent for a key that stands alone, as `a` does in `{a, b: 1}`. */
  node?: YamlNode;
  /** Whether the key is `<<`, which merges in the keys of its value. */
  isMerge: boolean;
}

/** An error at an offset in the text. Its message never quotes the text, which may be a Secret. */
export class YamlError extends Error {
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

const BEFORE_CONTENT = /[ \t\r\n]+|#.*|[&!][^\s,[\]{}]*/y;

export function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.test(text) ? text.slice(offset, pattern.lastIndex) : undefined;
}

/** Returns the offset of a node's content, after any comments, anchor and tag. */
export function findStart(text: string, { from }: YamlNode): number {
  let start = from;
  BEFORE_CONTENT.lastIndex = from;
  while (BEFORE_CONTENT.test(text)) start = BEFORE_CONTENT.lastIndex;
  return start;
}
