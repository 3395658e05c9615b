import { guardDefinition } from '../guard/definition.ts';
import { explainMissingKey } from '../guard/secrets.ts';
import type { Definition, DefinitionContent } from '../model/definition.ts';
import { nameSchema } from '../model/field-schemas.ts';
import { readFieldValidation } from '../model/field-validation.ts';
import { hashException, hashSelection } from '../model/hash.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import { NO_ORIGIN, type Origin } from '../model/origin.ts';
import { listScripts } from '../model/selection.ts';
import { createInvalidError, validate } from '../model/validate.ts';
import { envelopeSchema, readTenantUser } from './common-fields.ts';
import type { DocumentType } from './kind.ts';
import { DOCUMENT_TYPES, listWriteScripts } from './registry.ts';
import { readBareSelector } from './selection/resource-selector.ts';

// This file turns a YAML or JSON document of any supported kind into a validated Definition with its hash.

/**
 * Kubernetes treats a null field as an absent one, and YAML writes null for `labelFilters:` with nothing under it.
 * The key stays, so that a misspelt field or a label without a value is still refused.
 */
function dropNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(dropNulls);
  if (!isJsonObject(value)) return value ?? undefined;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, dropNulls(field)]));
}

/**
 * Looks up the document's apiVersion and kind in the registry. Throws Invalid, listing what is supported, if they are
 * not there.
 */
function findDocumentType({ apiVersion, kind }: JsonObject, origin: Origin): DocumentType {
  const { group, version } = splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '');
  const named = DOCUMENT_TYPES.filter((known) => known.kind === kind);
  const found = named.find((known) => known.group === group && (known.version ?? version) === version);
  if (found) return found;
  if (kind === 'Template' && ['', 'template.openshift.io'].includes(group)) {
    const message =
      'an OpenShift Template is not a definition: run `oc process --local -f FILE` first, and give what it prints';
    throw createInvalidError([{ path: ['kind'], message }], origin);
  }
  const joinNames = (names: string[]): string => [...new Set(names)].join(', ');
  const fault =
    named.length > 0
      ? { path: ['apiVersion'], message: `must be ${joinNames(named.map((it) => `${it.group}/${it.version ?? '*'}`))}` }
      : {
          path: ['kind'],
          message: `${JSON.stringify(kind ?? '')} is not one of ${joinNames(DOCUMENT_TYPES.map((it) => it.kind))}, and a bare ResourceSelector has no apiVersion, metadata or spec`,
        };
  throw createInvalidError([fault], origin);
}

/** Once `use` is resolved, this annotation has the names of the policies that were used, separated by slashes. */
export const USES_ANNOTATION = 'moonsieve.dev/uses';

/** Lets each script of a definition reach its modules and parameters. */
function addScope({ spec, writes }: DefinitionContent): void {
  if (!spec.modules && !spec.parameters) return;
  const modules = Object.entries(spec.modules ?? {}).map(([name, script]) => ({ name, script }));
  const scope = { modules, parameters: spec.parameters };
  for (const script of [...listScripts(spec), ...listWriteScripts(writes)]) script.scope = scope;
}

/** Whether a document is a ResourceSelector by itself, without the usual fields of a Kubernetes object around it. */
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
    throw createInvalidError(
      [{ path: [], message: 'a definition is a mapping: a Selection or a ResourceSelector' }],
      origin,
    );
  }
  if (isBareSelector(value)) {
    const document = dropNulls(value) as JsonObject;
    const spec = { resourceSelectors: readBareSelector(document, origin) };
    const name = validate(nameSchema, bareName ?? spec.resourceSelectors[0].kind.toLowerCase(), origin);
    return { kind: 'Selection', name, spec, hash: hashSelection(spec, undefined), document };
  }
  const { kind, read, fillBlanks } = findDocumentType(value, origin);
  const document = dropNulls(fillBlanks?.(value) ?? value) as JsonObject;
  // A parameter whose default is null must still be declared once the document has been stored as JSON.
  const parameters = isJsonObject(value.spec) && value.spec.parameters;
  if (isJsonObject(parameters)) (document.spec as JsonObject).parameters = structuredClone(parameters);
  const { metadata, spec, status } = validate(envelopeSchema, document, origin);
  const content = read(spec, origin, metadata, status);
  addScope(content);
  const impersonate = readTenantUser(metadata.labels ?? {}, origin);
  return {
    kind,
    namespace: metadata.namespace || undefined,
    name: metadata.name,
    ...content,
    uses: metadata.annotations?.[USES_ANNOTATION]?.split('/'),
    impersonate,
    fieldValidation: readFieldValidation(metadata.annotations ?? {}, origin),
    hash: content.exception
      ? hashException(content.exception)
      : hashSelection(content.spec, impersonate, content.writes, listWriteScripts(content.writes)),
    document,
  };
}
