import { compareText } from './json.ts';

// Matches, normalises and formats label selectors. Their schemas are in label-schemas.ts, so that a sandbox process can
// match labels without the time that loading zod takes.

/** One term of a label selector. Every way of writing a label filter becomes a list of these, ANDed. */
export interface LabelRequirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export type Labels = Readonly<Record<string, string>>;

export const takesValues = (operator: LabelRequirement['operator']): boolean =>
  operator === 'In' || operator === 'NotIn';

/** Whether the labels meet every requirement. As on the API server, an object that lacks a label meets NotIn. */
export function matchesLabels(requirements: readonly LabelRequirement[], labels: Labels | null | undefined): boolean {
  return requirements.every(({ key, operator, values }) => {
    const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
    const present = value !== undefined && (values === undefined || values.includes(value));
    return present === (operator === 'In' || operator === 'Exists');
  });
}

/**
 * Sorts the requirements and drops repeats, so that selectors that differ only in order share a hash and a list
 * request.
 */
export function normaliseRequirements(requirements: readonly LabelRequirement[]): LabelRequirement[] {
  const byTerm = new Map<string, LabelRequirement>();
  for (const { key, operator, values } of requirements) {
    const requirement = { key, operator, ...(takesValues(operator) && { values: [...new Set(values)].sort() }) };
    byTerm.set(formatSelector([requirement]), requirement);
  }
  return [...byTerm].sort(([a], [b]) => compareText(a, b)).map(([, requirement]) => requirement);
}

/**
 * Writes the API server's `labelSelector` syntax. Nothing needs escaping, because no valid key or value has its
 * punctuation.
 */
export function formatSelector(requirements: readonly LabelRequirement[]): string {
  return requirements
    .map(({ key, operator, values = [] }) => {
      if (!takesValues(operator)) return operator === 'Exists' ? key : `!${key}`;
      if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
      return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    })
    .join(',');
}
