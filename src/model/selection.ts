import type { AppliedException } from './exception.ts';
import { isJsonObject, type Json, type JsonObject } from './json.ts';
import { type LabelRequirement, matchesLabels } from './labels.ts';
import { DEFAULT_NAMESPACE, type KubeObject } from './object.ts';
import type { Script } from './origin.ts';
import { matchesWildcard, type TypeQuery } from './type-match.ts';

// Defines the one form that every kind of policy is read into, and applies a selector's filters to an object. `hash`
// covers this form, so renaming a field here changes every stored hash. A field at its default is absent, so that a new
// optional field changes none.

export interface CelRule extends Omit<Script, 'lua'> {
  name: string;
  rule: string;
}

export interface HealthScript extends Script {
  /** It was read from a health.lua or argocd-cm, so what it returns is read as leniently as Argo CD reads it. */
  fromArgoCD?: true;
}

/** Says which logs of a Pod a Cleaner's script is given. */
export interface LogSource {
  /** Without these, it is every container in the Pod's `spec.containers`. */
  containers?: string[];
  tailLines: number;
  /** The script is also given the log of each container's previous instance. */
  previous?: true;
}

export interface Selector extends TypeQuery {
  namespace?: string;
  name?: string;
  /** The requirements of `labelFilters` and `selector` together. */
  labels?: LabelRequirement[];
  /** For a Cleaner, objects come from the live namespaces that have these labels, and from `namespace`. */
  namespaceLabels?: LabelRequirement[];
  /** For a Classifier in the flat form, these are the terms of a field selector, such as `status.phase`. */
  fieldFilters?: { field: string; operation: 'Equal' | 'Different'; value: string }[];
  /**
   * For a Classifier in the flat form, these are inclusive bounds on the number of matches. Without them it needs at
   * least one.
   */
  count?: { min: number; max?: number };
  includeDeletingResources?: true;
  /** A kind that is not served counts as an empty list. */
  optional?: true;
  evaluateCEL?: CelRule[];
  evaluate?: Script;
  /** For a Cleaner, `evaluate` is given each object's Events. */
  includeEvents?: true;
  /** For a Cleaner's selector of Pods, `evaluate` is given the end of each Pod's logs. */
  logSource?: LogSource;
  /** Each object is reported with its health: by Argo CD's health.lua, or by a flat HealthCheck's optional script. */
  health?: { contract: 'ArgoCD' | 'Sveltos'; script?: HealthScript };
}

export interface Classifier {
  labels: Record<string, string>;
  versionConstraints?: {
    version: string;
    comparison: 'Equal' | 'NotEqual' | 'GreaterThan' | 'LessThan' | 'GreaterThanOrEqualTo' | 'LessThanOrEqualTo';
  }[];
  aggregatedClassification?: Script;
}

/** Says which objects of one kind a lookup holds. They are never matches, and terminating ones are among them. */
export interface LookupSelector extends Pick<Selector, keyof TypeQuery | 'namespace' | 'name' | 'labels' | 'optional'> {
  /** Scripts are given only each object's apiVersion, kind and metadata. */
  metadataOnly?: true;
}

/** What a script passes to `ms.lookup`. An object must meet every field. */
export interface LookupFilter {
  namespace?: string;
  name?: string;
  labels?: LabelRequirement[];
  /** These are tested on the labels of a Pod, or of a workload's Pod template. */
  podLabels?: LabelRequirement[];
}

/** `require` gives these without any file. */
export const BUILT_IN_MODULES = '_G coroutine json math moonsieve os package string strings table'.split(' ');

/** Each dot stands for a folder, so no name can lead out of the folder in which it is looked for. */
export const MODULE_NAME = /^(?=.{1,200}$)[\w-]+(?:\.[\w-]+)*$/;

export interface SelectionSpec {
  resourceSelectors: Selector[];
  /** Only objects in these namespaces can match. An entry may contain `*`. */
  namespaces?: string[];
  /** Scripts read these as `ms.params`. */
  parameters?: JsonObject;
  /** Scripts read these with `ms.lookup`. */
  lookups?: Record<string, LookupSelector[]>;
  /** Scripts load these with `require`. */
  modules?: Record<string, Script>;
  /** No document has these, and so no hash does: `applyExceptions` adds them for one run. */
  exceptions?: AppliedException[];
  /** Names the project whose calling rules the scripts were written for, where those differ from a Selection's. */
  upstream?: 'Sveltos' | 'Cleaner';
  aggregatedSelection?: Script;
  evaluateHealth?: Script;
  classifier?: Classifier;
  collectResources?: true;
  onError?: 'Skip';
}

/** Lists every script of a spec, in the order in which they run. */
export function listScripts(spec: SelectionSpec): Script[] {
  return [
    ...spec.resourceSelectors.flatMap((selector) => [selector.evaluate, selector.health?.script]),
    spec.aggregatedSelection,
    spec.evaluateHealth,
    spec.classifier?.aggregatedClassification,
  ].filter((script) => script !== undefined);
}

export function listModules(spec: SelectionSpec): Script[] {
  return Object.values(spec.modules ?? {});
}

export function listLookupSelectors(spec: SelectionSpec): LookupSelector[] {
  return Object.values(spec.lookups ?? {}).flat();
}

export function selectorReadsEventsOrLogs({ includeEvents, logSource }: Selector): boolean {
  return Boolean(includeEvents ?? logSource);
}

/** Whether a verdict rests on Events or logs, and so can change while its object stays the same. */
export function readsEventsOrLogs(spec: SelectionSpec): boolean {
  return spec.resourceSelectors.some(selectorReadsEventsOrLogs);
}

/** Whether `namespaces` lets an object in this namespace match. With them, no cluster-scoped object can. */
export function isInNamespaces(namespaces: readonly string[] | undefined, namespace: string | undefined): boolean {
  return !namespaces || (namespace !== undefined && namespaces.some((pattern) => matchesWildcard(pattern, namespace)));
}

export function listCelRules(spec: SelectionSpec): CelRule[] {
  return spec.resourceSelectors.flatMap((selector) => selector.evaluateCEL ?? []);
}

/** The field selectors whose names are not their paths. */
const FIELD_PATHS = new Map([
  ['Job status.successful', 'status.succeeded'],
  ['Event source', 'source.component'],
]);

/** The API server compares a field that is left out of the JSON as its type's zero value. */
const ZERO_VALUES = ['', 'false', '0'];

function hasField(object: KubeObject, field: string, expected: string): boolean {
  let value: Json | undefined = object;
  for (const key of (FIELD_PATHS.get(`${object.kind} ${field}`) ?? field).split('.')) {
    value = isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  if (value === undefined || value === null) return ZERO_VALUES.includes(expected);
  return typeof value !== 'object' && String(value) === expected;
}

/**
 * Returns the first of a selector's filters that rejects an object of its kind, or undefined if the object passes. An
 * object without a namespace counts as being in `default`, where kubectl would put it. That is safe, because a Source
 * returns no cluster-scoped object when it is asked for a namespace.
 */
export function findRejectingFilter(
  { namespace, name, labels, fieldFilters }: Selector,
  object: KubeObject,
): 'namespace' | 'name' | 'labels' | 'fieldFilters' | undefined {
  const { metadata } = object;
  if (namespace !== undefined && (metadata?.namespace || DEFAULT_NAMESPACE) !== namespace) return 'namespace';
  if (name !== undefined && metadata?.name !== name) return 'name';
  if (labels && !matchesLabels(labels, metadata?.labels)) return 'labels';
  if (fieldFilters?.some(({ field, operation, value }) => hasField(object, field, value) !== (operation === 'Equal'))) {
    return 'fieldFilters';
  }
  return undefined;
}

/** Whether a script or module may read `ms.cluster`. Only then is a run told about its cluster, and any other fails if it reads that. */
export function readsCluster(spec: SelectionSpec, more: readonly Script[] = []): boolean {
  const scripts = [...listScripts(spec), ...more, ...listModules(spec)];
  return (
    scripts.some(({ lua }) => lua.includes('moonsieve')) && scripts.some(({ lua }) => /[.'"[]\s*cluster\b/.test(lua))
  );
}

/** A selector of the core group's v1 may share a list that has every version, and in files a manifest may misspell its own. */
export function isOtherCoreVersion({ group, version }: Selector, apiVersion: string): boolean {
  return group === '' && version === 'v1' && apiVersion !== 'v1';
}
