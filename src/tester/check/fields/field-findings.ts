import { locateScriptLine, type Script } from '../../../model/origin.ts';
import { EVERY_ITEM, type FieldPattern, formatFieldPath } from '../field-paths.ts';
import type { CheckFinding } from '../findings.ts';
import { findSimilarName } from '../similar-names.ts';
import type { FieldUse } from './field-uses.ts';
import type { SchemaCatalog } from './schema-catalog.ts';
import { SchemaNode } from './schema-node.ts';

// Decides whether a field that no schema has is worth reporting, how severely, and what was probably meant.

/** The text of a script, module or CEL rule in which a field is named. */
export interface FieldSource {
  script: Script;
  role: 'script' | 'transform' | 'module';
  /** It holds every string and field name in the text. */
  words: ReadonlySet<string>;
}

const MAX_KINDS_IN_MESSAGE = 3;
const MAX_SEARCH_DEPTH = 4;

/** This is how the Lua language server is told to accept a field. */
const DISABLE_COMMENT = /---\s*@diagnostic\s+disable-(next-)?line\s*:.*\bundefined-field\b/;

function isDisabled({ lua }: Script, line: number): boolean {
  const lines = lua.split(/\r\n?|\n/);
  const [above, own] = [lines[line - 2], lines[line - 1]].map((text) => DISABLE_COMMENT.exec(text ?? ''));
  return Boolean(above?.[1] || (own && !own[1]));
}

/** Searches below a node for a field of that name, as for `containers` in a Deployment's `spec`. */
function findDeeperField(start: SchemaNode, name: string): FieldPattern | undefined {
  let level = [{ node: start, path: [] as FieldPattern }];
  for (let depth = 0; depth < MAX_SEARCH_DEPTH; depth++) {
    level = level.flatMap(({ node, path }) =>
      (node.shape === 'list' && depth === 0 ? [EVERY_ITEM] : node.listFields()).flatMap((step) => {
        const child = node.find([step]);
        return child ? { node: child, path: [...path, step] } : [];
      }),
    );
    const found = level.find(({ node }) => node.listFields().includes(name));
    if (found) return [...start.path, ...found.path, name];
  }
  return undefined;
}

/**
 * A script with a branch for a kind that it is not given may read that kind's fields there. A module is written for
 * callers that are not in sight, so it may read those of any kind.
 */
function isFieldOfAnotherKind({ role, words }: FieldSource, use: FieldUse, catalog: SchemaCatalog): boolean {
  const others = catalog.builtIn.filter(({ root }) => role === 'module' || words.has(root.name));
  return [...use.missingFrom].some(
    ({ root, path }) =>
      root.origin !== 'definition' &&
      !(root.otherFields === 'none' && role !== 'module') &&
      others.some((other) => other.root.name !== root.name && other.find([...path, use.name])),
  );
}

function describeOwners(nodes: readonly SchemaNode[]): string {
  const names = [...new Set(nodes.map(({ root }) => root.name))];
  if (names.length === 1) return `${names[0]} has`;
  const more = names.length - MAX_KINDS_IN_MESSAGE;
  const listed = more > 1 ? [...names.slice(0, MAX_KINDS_IN_MESSAGE), `${more} more kinds`] : names;
  return `${listed.slice(0, -1).join(', ')} and ${listed.at(-1)} have`;
}

/** Returns the finding for a use on `line` of the source, or undefined if the script may well be right. */
export function toFieldFinding(
  source: FieldSource,
  line: number,
  use: FieldUse,
  catalog: SchemaCatalog,
): CheckFinding | undefined {
  const { script, role, words } = source;
  const { name } = use;
  const nodes = [...use.missingFrom];
  if (use.isFound || nodes.length === 0 || isDisabled(script, line)) return undefined;
  const similar = findSimilarName(
    name,
    nodes.flatMap((node) => node.listFields()),
  );
  // A script may keep notes of its own in an object, but what a transform leaves there is sent to the cluster.
  if (use.isAssigned && !(role === 'transform' && similar)) return undefined;
  const isShared = role === 'module' && (words.has('kind') || nodes.some(({ root }) => root.origin === 'definition'));
  if ((use.isIndirect || isShared) && !similar) return undefined;
  if (isFieldOfAnotherKind(source, use, catalog)) return undefined;

  const isBuiltInField = ({ root, path }: SchemaNode): boolean =>
    root.builtIn?.some((it) => new SchemaNode({ ...root, ...it }).find([...path, name])) ?? false;
  const lagging = nodes.find(isBuiltInField);
  const node = lagging ?? nodes.find((it) => similar && it.getField(similar)) ?? (nodes[0] as SchemaNode);
  const field = formatFieldPath([...node.path, name]);
  const owners = describeOwners(nodes.filter(({ path }) => formatFieldPath([...path, name]) === field));
  const deeper = similar ? undefined : findDeeperField(node, name);
  let advice = '';
  if (lagging) advice = ` on this cluster, though Kubernetes ${catalog.builtInVersion} has it`;
  else if (similar) advice = `: did you mean "${similar}"?`;
  else if (deeper) advice = `: did you mean ${formatFieldPath(deeper)}?`;
  else if (node.shape === 'list') advice = `: ${formatFieldPath(node.path)} is a list`;
  else if (node.root.otherFields === 'none' && node.path.length === 0) advice = ': it is metadataOnly';
  const isCertain = !lagging && nodes.every(({ root }) => root.origin === 'cluster');
  return {
    severity: isCertain ? 'error' : 'warning',
    ...locateScriptLine(script, line),
    rule: 'unknown-field',
    message: `${owners} no field ${field}${advice}`,
    fields: [field],
  };
}
