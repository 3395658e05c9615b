// Apart from labels.ts, so that a sandbox process can match labels without the time that loading zod takes.
import type { Labels, Requirement } from './labels.ts';

/** As the API server judges it: NotIn holds for an object without the label. */
export function matchesLabels(requirements: readonly Requirement[], labels: Labels | null | undefined): boolean {
  return requirements.every(({ key, operator, values }) => {
    const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
    const present = value !== undefined && (values === undefined || values.includes(value));
    return present === (operator === 'In' || operator === 'Exists');
  });
}
