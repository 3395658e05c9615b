import { MoonsieveError } from './errors.ts';
import type { FieldValidation } from './field-validation.ts';
import type { JsonObject } from './json.ts';
import type { Requirement } from './labels.ts';
import type { Script } from './origin.ts';
import type { SelectionSpec } from './selection.ts';
import type { Writes } from './writes.ts';

/** What a document's `spec` says. */
export interface DefinitionContent {
  /** For a definition that writes, what it reads first. It may then have no selectors. */
  spec: SelectionSpec;
  writes?: Writes;
  /** A Cleaner's, for its tests. Only `writes` ever reaches a cluster. */
  transform?: Script;
  clusters?: string[];
  /** Empty for every registered cluster, and absent for none. */
  clusterSelector?: Requirement[];
  intervalMs?: number;
  watch?: boolean;
}

/** A definition is its original kind, namespace and name. */
export interface DefinitionIdentity {
  kind: string;
  namespace?: string;
  name: string;
}

/** A validated, normalised document. */
export interface Definition extends DefinitionIdentity, DefinitionContent {
  hash: string;
  /** The user that its requests impersonate. */
  impersonate?: string;
  fieldValidation?: FieldValidation;
  /** It holds a Secret's values. This error names their places, and is thrown if it is submitted without a key. */
  refusalWithoutKey?: MoonsieveError;
  /** A worker has decrypted it, so nothing that may quote its content is reported. */
  confidential?: true;
  /** What was read. This, and not the normalised form, is what Redis stores and jobs carry. */
  document: JsonObject;
}

/** `Selection/big-claims`, or `Selection/team-a/big-claims`. No part holds a slash. */
export function definitionId({ kind, namespace, name }: DefinitionIdentity): string {
  return [kind, namespace, name].filter(Boolean).join('/');
}

/** For the ways of running that only read. Throws Invalid if the definition writes. */
export function requireReadOnly(definition: Definition): Definition {
  if (!definition.writes) return definition;
  const advice = 'submit runs it, and submit --dry-run shows what it would do';
  throw new MoonsieveError('Invalid', `${definitionId(definition)} writes to clusters: ${advice}`);
}
