import type { Read } from '../engine/traces.ts';

/** Stands in a path for every item of a list. */
export const EACH = -1;

/** As Lua spells it, with indexes from 1: `spec.containers[1].image`, `metadata.labels["a/b"]`, `spec.volumes[*]`. */
export function fieldName(path: Read['path']): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step === EACH ? '*' : step + 1}]`;
    return /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join('').replace(/^\./, '');
}
