import { isJsonObject, type Json } from './json.ts';
import { matchesLabels } from './label-match.ts';
import { DEFAULT_NAMESPACE, type KubeObject } from './object.ts';
import type { Selector } from './selection.ts';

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
 * The first of a selector's filters that drops an object of its kind, if any does. A Source gives no cluster-scoped
 * object for a namespace, so one without a namespace is a manifest that kubectl would put in the default one.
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
