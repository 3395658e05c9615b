import type { Requirement } from './labels.ts';
import type { Script } from './origin.ts';
import type { TypeQuery } from './type-match.ts';

// The normalised form that every document kind is read into, and that `hash` covers. A field at its default is
// absent, so that a new optional field moves no hash. Renaming a field here changes every stored hash.

export interface CelRule extends Omit<Script, 'lua'> {
  name: string;
  rule: string;
}

export interface HealthScript extends Script {
  /** It was read from a health.lua or argocd-cm, so what it returns is read as leniently as Argo CD reads it. */
  fromArgoCD?: true;
}

export interface Selector extends TypeQuery {
  namespace?: string;
  name?: string;
  /** `labelFilters` and `selector` together. */
  labels?: Requirement[];
  /** Cleaner: objects come from the live namespaces with these labels, and from `namespace`. */
  namespaceLabels?: Requirement[];
  /** Flat Classifier: terms of a field selector, such as `status.phase`. */
  fieldFilters?: { field: string; operation: 'Equal' | 'Different'; value: string }[];
  /** Flat Classifier: inclusive bounds on this selector's matches. Without them a Classifier needs at least one. */
  count?: { min: number; max?: number };
  includeDeletingResources?: true;
  /** A kind that is not served counts as an empty list. */
  optional?: true;
  evaluateCEL?: CelRule[];
  evaluate?: Script;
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

export interface SelectionSpec {
  resourceSelectors: Selector[];
  /** Whose calling rules the scripts were written for, where those differ from a Selection's. */
  upstream?: 'Sveltos' | 'Cleaner';
  aggregatedSelection?: Script;
  evaluateHealth?: Script;
  classifier?: Classifier;
  collectResources?: true;
  onError?: 'Skip';
}

/** Every script of a spec, in the order in which they run. */
export function listScripts(spec: SelectionSpec): Script[] {
  return [
    ...spec.resourceSelectors.flatMap((selector) => [selector.evaluate, selector.health?.script]),
    spec.aggregatedSelection,
    spec.evaluateHealth,
    spec.classifier?.aggregatedClassification,
  ].filter((script) => script !== undefined);
}

export function listCelRules(spec: SelectionSpec): CelRule[] {
  return spec.resourceSelectors.flatMap((selector) => selector.evaluateCEL ?? []);
}
