/** A value, and where the parser found it. Offsets count from the start of the text that the parser was given. */
export interface YamlNode {
  /** Where the parser began to look for it. `findStart` gives the start of its content. */
  from: number;
  end: number;
  value: unknown;
  /** An alias and an empty value have none. */
  kind: string | null;
  /** It is `?` for a string without quotes or a tag. */
  tag: string | null;
  /** The node that an alias repeats. */
  target?: YamlNode;
  /** An empty item of a sequence has no node. */
  items?: (YamlNode | undefined)[];
  /** The entries of a mapping, in the order in which they are written. */
  members?: Member[];
}

export interface Member {
  name: string;
  key: YamlNode;
  /** It is absent for a key that stands alone, as `a` does in `{a, b: 1}`. */
  node?: YamlNode;
  /** The key is `<<`, and so the value's keys are merged in. */
  isMerge: boolean;
}

/** A fault at an offset in the text. Its message never quotes the text. */
export class YamlFault extends Error {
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

/** The offset of a node's content, after any comments, anchor and tag. */
export function findStart(text: string, { from }: YamlNode): number {
  let start = from;
  BEFORE_CONTENT.lastIndex = from;
  while (BEFORE_CONTENT.test(text)) start = BEFORE_CONTENT.lastIndex;
  return start;
}
