import { distance } from 'fastest-levenshtein';
import type { Json } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';

// A definition is stored before any cluster has said what its kinds are, so a kind that is mistyped, or that is known
// only once it is rendered, has to be judged by its spelling.

const MAX_TYPOS = 2;
const MIN_ABBREVIATION = 3;

/** Whether a group belongs to a CRD. Only such a group has a dot and is outside Kubernetes' own domain. */
function isCustomGroup(group: string): boolean {
  return group.includes('.') && !group.includes('{{') && !/(?:^|\.)k8s\.io$/.test(group);
}

function isMisspeltSecret(word: string): boolean {
  const name = word.replace(/s?(?:list)?$/, '');
  if (name.length >= MIN_ABBREVIATION && 'secret'.startsWith(name)) return true;
  return ['secret', 'secretlist'].some((meant) => distance(name, meant) <= MAX_TYPOS);
}

/** Whether a kind or a resource name, such as `Secrt`, `sec`, `secret/db` or a template, may stand for Secret. */
export function mayMeanSecret(kind: Json | undefined, apiVersion?: Json): boolean {
  if (typeof kind !== 'string') return false;
  if (kind.includes('{{')) return true;
  if (typeof apiVersion === 'string' && isCustomGroup(splitApiVersion(apiVersion).group)) return false;
  // The type may stand before a name or after a version, and may end in its group.
  const [type = '', afterSlash = ''] = kind
    .trim()
    .toLowerCase()
    .split(/[/\s]+/);
  const [name = '', ...group] = (/^(?:core|v\d\w*)$/.test(type) ? afterSlash : type).split('.');
  return !isCustomGroup(group.join('.')) && isMisspeltSecret(name);
}
