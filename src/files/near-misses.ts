import { distance } from 'fastest-levenshtein';
import { isBuiltInGroup } from '../model/built-in-kinds.ts';
import type { GroupKind } from '../model/type-match.ts';

/** Whether Kubernetes itself, or a CRD among the files, defines the kind. */
export type IsDefined = (type: GroupKind) => boolean;

const MAX_TYPOS = 2;
/** In a shorter custom kind, two changed letters are more likely another word, as in Pool and Port. */
const MIN_LENGTH_FOR_TWO_TYPOS = 6;

function normalise(text: string): string {
  return text.trim().toLowerCase();
}

function countTypos(a: string, b: string): number {
  // A kind in a file can be any text, and the distance takes time in proportion to both lengths.
  return Math.abs(a.length - b.length) > MAX_TYPOS ? Number.POSITIVE_INFINITY : distance(a, b);
}

function keepCapitals(kind: string): string {
  return kind.replace(/[^A-Z]/g, '');
}

/** Projects tell their kinds apart by initials, as in TCPRoute and TLSRoute, so custom kinds must have the same capitals. */
function isMisspelling(kind: string, other: string, inBuiltInGroup: boolean): boolean {
  const [a, b] = [normalise(kind), normalise(other)];
  const plurals = (word: string): string[] => [`${word}s`, `${word}es`, word.replace(/y$/, 'ies')];
  if (a === b || plurals(a).includes(b) || plurals(b).includes(a)) return true;
  // A short name such as `deploy` is written in lower case.
  const isShortName = [kind, other].some((it) => /^[a-z]{2,}$/.test(it) && a.startsWith(it) && b.startsWith(it));
  if (inBuiltInGroup) return isShortName || countTypos(a, b) <= MAX_TYPOS;
  const allowed = Math.min(a.length, b.length) >= MIN_LENGTH_FOR_TWO_TYPOS ? MAX_TYPOS : 1;
  return keepCapitals(kind) === keepCapitals(other) && countTypos(a, b) <= allowed;
}

/** Sibling groups of one project often differ by a letter on purpose, as ecs.aws.crossplane.io and eks.aws.crossplane.io do. */
function isSameOrMisspeltGroup(group: string, other: string): boolean {
  const [a, b] = [normalise(group), normalise(other)];
  const findDomain = (it: string): string | undefined => (isBuiltInGroup(it) ? undefined : /\.(.+\..+)/.exec(it)?.[1]);
  const areSiblings = a !== b && findDomain(a) !== undefined && findDomain(a) === findDomain(b);
  return !areSiblings && countTypos(a, b) <= MAX_TYPOS;
}

/**
 * Whether an object of one type was probably meant for a selector of the other: one of the two has a slip in its kind
 * or its group, or is of a group that Kubernetes has dropped. A Knative Service is no near miss of a core Service.
 */
export function isNearMiss(a: GroupKind, b: GroupKind, isDefined: IsDefined): boolean {
  if (a.group === b.group && a.kind === b.kind) return true;
  if (isDefined(a) && isDefined(b)) return false;
  if (isSameOrMisspeltGroup(a.group, b.group)) {
    return isMisspelling(a.kind, b.kind, isBuiltInGroup(a.group) || isBuiltInGroup(b.group));
  }
  // A CRD's group has a dot, and no project but Kubernetes puts a built-in kind under k8s.io.
  const mayExist = (type: GroupKind, other: GroupKind): boolean =>
    isDefined(type) ||
    (type.group.includes('.') &&
      !isBuiltInGroup(type.group) &&
      !(type.group.endsWith('.k8s.io') && isBuiltInGroup(other.group)));
  return !(mayExist(a, b) && mayExist(b, a)) && isMisspelling(a.kind, b.kind, false);
}
