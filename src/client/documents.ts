import { recallOrigin } from '../kinds/document-origins.ts';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { requireRunnable } from '../model/exception.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import type { Origin } from '../model/origin.ts';

// The documents of one call become definitions here. `use` may name another of them or a bundled policy, and `require` a
// bundled module. No other file is read.

/** A document as it was when the call was made, so that its caller may go on to change it. */
export interface GivenDocument {
  name: string;
  value: Json;
  origin: Origin;
  /** It is absent if the document has `use`, and so cannot be parsed by itself. */
  definition?: Definition;
}

function hasUse(document: unknown): document is JsonObject {
  return isJsonObject(document) && isJsonObject(document.spec) && 'use' in document.spec;
}

/** Throws Invalid for whatever can be told from this document alone. */
export function copyDocument(document: unknown): GivenDocument {
  const origin = recallOrigin(document);
  if (!hasUse(document)) {
    const definition = parseDefinition(document, origin);
    return { name: definition.name, value: definition.document, origin, definition };
  }
  const name = isJsonObject(document.metadata) ? document.metadata.name : undefined;
  return { name: typeof name === 'string' ? name : '', value: structuredClone(document), origin };
}

export function copyNamedDocument(document: unknown): GivenDocument {
  const given = copyDocument(document);
  if (!isBareSelector(given.value as JsonObject)) return given;
  throw new MoonsieveError('Invalid', 'a bare ResourceSelector has no name to be stored under: put it in a Selection');
}

/** Returns a definition for each document, which stands alone. A program that only reads never loads what this needs. */
export async function resolveDefinitions(given: readonly GivenDocument[]): Promise<Definition[]> {
  const { resolveDocuments } = await import('../files/resolve.ts');
  return (await resolveDocuments(given)).map(({ value, origin }, index) => {
    const before = given[index];
    return (before?.value === value && before.definition) || parseDefinition(value, origin);
  });
}

/** Returns the one definition that `select` runs. The others must be Exceptions, or policies that it uses. */
export function findSelectedPolicy(definitions: readonly Definition[]): Definition {
  const isUsed = (it: Definition): boolean => definitions.some((user) => user !== it && user.uses?.includes(it.name));
  const [policy = definitions[0], ...others] = definitions.filter((it) => !it.exception && !isUsed(it));
  if (policy && others.length === 0) return requireRunnable(policy);
  const beside = 'beside it only Exceptions and the policies that it uses';
  throw new MoonsieveError('Invalid', `select gives one result, so it takes one selection, and ${beside}`);
}
