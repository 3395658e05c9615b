import type { LoadedDefinition } from '../../files/definitions.ts';
import { findBuiltInScope, isBuiltInGroup } from '../../model/built-in-kinds.ts';
import { listBuiltInResources } from '../../model/built-in-resources.ts';
import { hasReason } from '../../model/errors.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import type { FieldPath } from '../../model/origin.ts';
import { listLookupSelectors, type Selector } from '../../model/selection.ts';
import { describeType, type GroupKind, hasWildcard } from '../../model/type-match.ts';
import { UNKNOWN_TYPE } from '../policy-files.ts';
import type { SchemaSource } from './fields/schema-catalog.ts';
import type { CheckFinding } from './findings.ts';
import { findSimilarName } from './similar-names.ts';

// The `unknown-kind` rule of `check`: a selector or lookup must not name a kind that cannot exist.

const BUILT_IN = listBuiltInResources();

const describeGroup = (group: string): string => (group ? `the group ${group}` : 'the core group');

/** Says where Kubernetes has the kind, if that is in another group. */
function describeWrongGroup({ group, kind }: GroupKind): string | undefined {
  const actual = BUILT_IN.find((it) => it.kind === kind)?.group;
  if (actual === undefined || findBuiltInScope({ group, kind })) return undefined;
  const fix = actual ? `${group ? 'write' : 'add'} group: ${actual}` : 'take out group';
  return `${kind} is in ${describeGroup(actual)}: ${fix}`;
}

/** Suggests the built-in kind that has this plural or short name, or a similar spelling. */
function suggestKind({ group, kind }: GroupKind): string | undefined {
  const name = kind.toLowerCase();
  const similar = findSimilarName(
    kind,
    BUILT_IN.map((it) => it.kind),
  );
  const meant =
    BUILT_IN.find(({ names, shortNames }) => [...names, ...shortNames].includes(name)) ??
    BUILT_IN.find((it) => it.kind === similar);
  if (!meant) return undefined;
  return `did you mean "${meant.kind}"${meant.group === group ? '' : `, in ${describeGroup(meant.group)}`}?`;
}

async function isServed(cluster: SchemaSource, { group, version, kind }: Selector): Promise<boolean> {
  try {
    await cluster.resolve({ group, version, kind });
    return true;
  } catch (error) {
    if (hasReason(error, 'KindNotServed')) return false;
    throw error;
  }
}

/** Returns what is wrong with a selector's type, or undefined if objects of it may exist. */
async function describeFault(selector: Selector, cluster?: SchemaSource): Promise<string | undefined> {
  const { group, version, kind, optional } = selector;
  if (hasWildcard(selector) || `${group}/${version}/${kind}` === UNKNOWN_TYPE) return undefined;
  // An optional selector without its group would be empty on every cluster, and nothing would say so.
  if (optional) return group === '' ? describeWrongGroup(selector) : undefined;
  const isUnknown = isBuiltInGroup(group) && !findBuiltInScope(selector);
  if (cluster ? await isServed(cluster, selector) : !isUnknown) return undefined;
  if (!isUnknown) {
    const advice = 'check the group, version and kind, or add optional: true if a cluster may lack it';
    return `the cluster does not serve ${describeType(selector)}: ${advice}`;
  }
  const advice = group ? 'if only some clusters have it, add optional: true' : 'a custom resource needs its group';
  return (
    describeWrongGroup(selector) ?? `${describeGroup(group)} has no kind ${kind}: ${suggestKind(selector) ?? advice}`
  );
}

/** Finds the mappings of a document that spell out a selector's type, since a normalised selector has no place. */
function findSelectorPaths(value: Json | undefined, selector: Selector, path: FieldPath = []): FieldPath[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => findSelectorPaths(item, selector, [...path, index]));
  if (!isJsonObject(value) || path.join('.') === 'spec.parameters') return [];
  const isSelector =
    value.kind === selector.kind &&
    (value.group ?? '') === selector.group &&
    (value.version ?? undefined) === selector.version &&
    Boolean(value.optional) === Boolean(selector.optional) &&
    !('apiVersion' in value);
  if (isSelector) return [[...path, 'kind']];
  return Object.entries(value).flatMap(([key, part]) => findSelectorPaths(part, selector, [...path, key]));
}

/** Without a cluster, only the kinds of Kubernetes' own groups can be judged. Throws if the cluster cannot be read. */
export async function lintKinds(
  policies: readonly LoadedDefinition[],
  cluster?: SchemaSource,
): Promise<CheckFinding[]> {
  const findings: CheckFinding[] = [];
  for (const { definition, origin } of policies) {
    const { spec, document } = definition;
    for (const selector of [...spec.resourceSelectors, ...listLookupSelectors(spec)]) {
      const message = await describeFault(selector, cluster);
      if (message === undefined) continue;
      const paths = findSelectorPaths(document, selector);
      for (const path of paths.length > 0 ? paths : [[]]) {
        findings.push({ severity: 'error', ...origin.field(path), rule: 'unknown-kind', message });
      }
    }
  }
  return findings;
}
