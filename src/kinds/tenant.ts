import type { Labels } from '../model/labels.ts';
import type { Origin } from '../model/origin.ts';
import { createInvalidError } from '../model/validate.ts';

const NAME_LABEL = 'projectsveltos.io/serviceaccount-name';
const NAMESPACE_LABEL = 'projectsveltos.io/serviceaccount-namespace';

export const TENANT_LABELS = [NAME_LABEL, NAMESPACE_LABEL];

/**
 * The user that a definition's requests impersonate, under Sveltos' mapping of a tenant to a service account.
 * Half a tenant is refused, since ignoring it would run the definition with the worker's own rights.
 */
export function readTenantUser(labels: Labels, origin: Origin): string | undefined {
  if (labels[NAME_LABEL] === undefined && labels[NAMESPACE_LABEL] === undefined) return undefined;
  const faults = TENANT_LABELS.filter((label) => !/^[a-z0-9][-a-z0-9.]{0,252}$/.test(labels[label] ?? '')).map(
    (label) => ({
      path: ['metadata', 'labels', label],
      message: 'a tenant needs both the name and the namespace of a service account, in lower case',
    }),
  );
  if (faults.length > 0) throw createInvalidError(faults, origin);
  return `system:serviceaccount:projectsveltos:${labels[NAMESPACE_LABEL]}--${labels[NAME_LABEL]}`;
}
