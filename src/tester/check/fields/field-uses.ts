import type { Literal } from './lua-syntax.ts';
import type { SchemaNode } from './schema-node.ts';

// Records, for each name that a script uses as a key, whether anything that it may be applied to has such a field.

export interface FieldUse {
  name: string;
  /** Something that the name is applied to has the field, or may have it. */
  isFound: boolean;
  /** These lack the field. */
  missingFrom: Set<SchemaNode>;
  /** The name is only one of several that a variable may hold, so the script may never use it as a key. */
  isIndirect: boolean;
  isAssigned: boolean;
}

export class FieldUses {
  /** A path such as "spec.replicas" has a use for each of its steps. */
  readonly byLiteral = new Map<Literal, FieldUse[]>();

  get(literal: Literal, step = 0, name = literal.text): FieldUse {
    const uses = this.byLiteral.get(literal) ?? [];
    this.byLiteral.set(literal, uses);
    uses[step] ??= { name, isFound: false, missingFrom: new Set(), isIndirect: true, isAssigned: false };
    return uses[step];
  }
}
