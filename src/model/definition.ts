import { type Content, envelopeSchema, nameSchema } from './documents/envelope.ts';
import { DOCUMENT_KINDS, type DocumentKind } from './documents/kinds.ts';
import { fillBlankSetMetadata } from './documents/manifests.ts';
import { readBareSelector } from './documents/resource-selector.ts';
import { MoonsieveError } from './errors.ts';
import { type FieldValidation, readFieldValidation } from './field-validation.ts';
import { guardDefinition } from './guard/definition.ts';
import { explainMissingKey } from './guard/secrets.ts';
import { hashSelection } from './hash.ts';
import { isJsonObject, type JsonObject } from './json.ts';
import { splitApiVersion } from './object.ts';
import { NO_ORIGIN, type Origin } from './origin.ts';
import { tenantOf } from './tenant.ts';
import { invalid, validate } from './validate.ts';

/** A definition is its original kind, namespace and name. */
export interface Identity {
  kind: string;
  namespace?: string;
  name: string;
}

/** A validated, normalised document. */
export interface Definition extends Identity, Content {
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
export function definitionId({ kind, namespace, name }: Identity): string {
  return [kind, namespace, name].filter(Boolean).join('/');
}

/**
 * Kubernetes treats a null field as an absent one, and YAML writes null for `labelFilters:` with nothing under it.
 * The key stays, so that a misspelt field or a label without a value is still refused.
 */
function nullsAsAbsent(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(nullsAsAbsent);
  if (!isJsonObject(value)) return value ?? undefined;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, nullsAsAbsent(field)]));
}

function kindOf({ apiVersion, kind }: JsonObject, origin: Origin): DocumentKind {
  const { group, version } = splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '');
  const named = DOCUMENT_KINDS.filter((known) => known.kind === kind);
  const found = named.find((known) => known.group === group && (known.version ?? version) === version);
  if (found) return found;
  if (kind === 'Template' && ['', 'template.openshift.io'].includes(group)) {
    const message =
      'an OpenShift Template is not a definition: run `oc process --local -f FILE` first, and give what it prints';
    throw invalid([{ path: ['kind'], message }], origin);
  }
  const list = (names: string[]): string => [...new Set(names)].join(', ');
  const fault =
    named.length > 0
      ? { path: ['apiVersion'], message: `must be ${list(named.map((it) => `${it.group}/${it.version ?? '*'}`))}` }
      : {
          path: ['kind'],
          message: `${JSON.stringify(kind ?? '')} is not one of ${list(DOCUMENT_KINDS.map((it) => it.kind))}, and a bare ResourceSelector has no apiVersion, metadata or spec`,
        };
  throw invalid([fault], origin);
}

/** For the ways of running that only read. Throws Invalid if the definition writes. */
export function readingOnly(definition: Definition): Definition {
  if (!definition.writes) return definition;
  const advice = 'submit runs it, and submit --dry-run shows what it would do';
  throw new MoonsieveError('Invalid', `${definitionId(definition)} writes to clusters: ${advice}`);
}

export function isBareSelector(document: JsonObject): boolean {
  return !['apiVersion', 'metadata', 'spec'].some((field) => field in document);
}

/**
 * Reads any supported document, or throws Invalid with the field at fault, also if the guard refuses it.
 * A bare ResourceSelector becomes a Selection called `bareName`, by default its kind in lower case.
 */
export function parseDefinition(value: unknown, origin: Origin = NO_ORIGIN, bareName?: string): Definition {
  const definition = parseWithoutGuard(value, origin, bareName);
  guardDefinition(definition, origin);
  const refusalWithoutKey = definition.writes && explainMissingKey(definition.document, origin);
  return refusalWithoutKey ? { ...definition, refusalWithoutKey } : definition;
}

/** Reads a stored document in order to remove or restore it, which must work even if the guard would not let it run. */
export function parseWithoutGuard(value: unknown, origin: Origin, bareName?: string): Definition {
  if (!isJsonObject(value)) {
    throw invalid([{ path: [], message: 'a definition is a mapping: a Selection or a ResourceSelector' }], origin);
  }
  const document = nullsAsAbsent(fillBlankSetMetadata(value)) as JsonObject;
  if (isBareSelector(document)) {
    const selector = readBareSelector(document, origin);
    const spec = { resourceSelectors: [selector] };
    const name = validate(nameSchema, bareName ?? selector.kind.toLowerCase(), origin);
    return { kind: 'Selection', name, spec, hash: hashSelection(spec, undefined), document };
  }
  const { kind, read } = kindOf(document, origin);
  const { metadata, spec, status } = validate(envelopeSchema, document, origin);
  const content = read(spec, origin, metadata, status);
  const impersonate = tenantOf(metadata.labels ?? {}, origin);
  return {
    kind,
    namespace: metadata.namespace || undefined,
    name: metadata.name,
    ...content,
    impersonate,
    fieldValidation: readFieldValidation(metadata.annotations ?? {}, origin),
    hash: hashSelection(content.spec, impersonate, content.writes),
    document,
  };
}
