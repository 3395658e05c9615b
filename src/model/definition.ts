import { MoonsieveError } from './errors.ts';
import type { ExceptionSpec } from './exception.ts';
import type { FieldValidation } from './field-validation.ts';
import type { JsonObject } from './json.ts';
import type { LabelRequirement } from './labels.ts';
import type { Script } from './origin.ts';
import type { PolicyInfo } from './policy-info.ts';
import type { Schedule } from './schedule.ts';
import type { SelectionSpec } from './selection.ts';
import { matchesWildcard } from './type-match.ts';
import type { Writes } from './writes.ts';

// A definition is a document that moonsieve runs, such as a Selection, a SyncSet or an Action, after it has been
// parsed.

export const DEFAULT_INTERVAL_MS = 300_000;

/** What a document's `spec` says. */
export interface DefinitionContent extends PolicyInfo {
  /** The objects to select. A definition that writes runs this first, and may have no selectors at all. */
  spec: SelectionSpec;
  writes?: Writes;
  /** It is present if the definition is an Exception, which runs nowhere itself and has no selectors. */
  exception?: ExceptionSpec;
  /**
   * The transform of a Cleaner that only reads. Its tests run it, but it never reaches a cluster: only `writes` does.
   */
  transform?: Script;
  clusters?: string[];
  /** An empty list selects every registered cluster. An absent one selects none. */
  clusterSelector?: LabelRequirement[];
  intervalMs?: number;
  watch?: boolean;
  /** When an Action runs. Like `intervalMs` it is in no hash, so a new time or a pause is no edit of the policy. */
  schedule?: Schedule;
}

/** A definition is identified by the kind of its original document, its namespace and its name. */
export interface DefinitionIdentity {
  kind: string;
  namespace?: string;
  name: string;
}

/** A validated, normalised document. */
export interface Definition extends DefinitionIdentity, DefinitionContent {
  hash: string;
  /** The names of the policies that it was built from with `use`, the nearest first. */
  uses?: string[];
  /** The user that its requests impersonate. */
  impersonate?: string;
  fieldValidation?: FieldValidation;
  /**
   * It is present if the document holds a Secret's values. The error names their places, and is thrown if the
   * definition is submitted without a key.
   */
  refusalWithoutKey?: MoonsieveError;
  /** A worker has decrypted it, so nothing that may quote its content is reported. */
  confidential?: true;
  /** The document as it was written. Redis and jobs carry this, and not the normalised form. */
  document: JsonObject;
}

/** Returns an id such as `Selection/big-claims` or `Selection/team-a/big-claims`. No part holds a slash. */
export function definitionId({ kind, namespace, name }: DefinitionIdentity): string {
  return [kind, namespace, name].filter(Boolean).join('/');
}

/** Returns the definition, or throws Invalid if it writes. Commands that only read call this. */
export function requireReadOnly(definition: Definition): Definition {
  if (!definition.writes) return definition;
  const advice = 'submit runs it, and submit --dry-run shows what it would do';
  throw new MoonsieveError('Invalid', `${definitionId(definition)} writes to clusters: ${advice}`);
}

/** A pattern is tried on the spellings of a name that have as many parts as it has, so `S*` matches no kind. */
export function matchesDefinitionName(pattern: string, identity: DefinitionIdentity): boolean {
  const { kind, namespace = '', name } = identity;
  const spellings = [[name], [`${kind}/${name}`, `${namespace}/${name}`], [`${kind}/${namespace}/${name}`]];
  return (spellings[pattern.split('/').length - 1] ?? []).some((spelling) => matchesWildcard(pattern, spelling));
}
