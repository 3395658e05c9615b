import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { isJsonObject, type JsonObject } from './json.ts';
import type { Answer, Match } from './result.ts';
import { rulesOf, type SelectionSpec, scriptsOf } from './selection.ts';
import { type Writes, writeScriptsOf } from './writes.ts';

// Users store these hashes and compare them across releases: the golden vectors in the tests must never change.

/** The RFC 8785 form of `value`, after `replace` has seen each part of it. */
export function canonical(value: object, replace: (part: unknown) => unknown = (part) => part): string {
  const plain = JSON.stringify(value, (_key, original: unknown) => {
    const part = replace(original);
    // RFC 8785 has no form for half a surrogate pair.
    return typeof part === 'string' ? part.toWellFormed() : part;
  });
  return canonicalize(JSON.parse(plain)) ?? '';
}

function sha256(text: string): string {
  return createHash('sha256').update(text).digest('base64');
}

/** A script counts by its text alone, so moving it within a file, or to another, moves no hash. */
export function hashSelection(spec: SelectionSpec, impersonate: string | undefined, writes?: Writes): string {
  const scripts = [...scriptsOf(spec), ...writeScriptsOf(writes)];
  const texts = new Map<unknown, unknown>(scripts.map((script) => [script, script.lua]));
  for (const cel of rulesOf(spec)) texts.set(cel, { name: cel.name, rule: cel.rule });
  return sha256(canonical({ spec, impersonate, writes }, (part) => texts.get(part) ?? part));
}

/** Of other hashes and values, in their order. */
export function hashParts(parts: readonly string[]): string {
  return sha256(canonical(parts));
}

function withoutVolatileFields(resource: JsonObject): JsonObject {
  if (!isJsonObject(resource.metadata)) return resource;
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...metadata } = resource.metadata;
  return { ...resource, metadata };
}

// A watch hashes the same thousands of matches again for every change to one of them.
const substances = new WeakMap<Match, string>();

/** The part of a match that is the answer, in canonical form. Two matches of one object differ only if this does. */
export function substanceOf(match: Match): string {
  let substance = substances.get(match);
  if (substance === undefined) {
    const { apiVersion, kind, namespace, name, message, health } = match;
    const resource = match.resource && withoutVolatileFields(match.resource);
    substance = canonical({ apiVersion, kind, namespace, name, message, health, resource });
    substances.set(match, substance);
  }
  return substance;
}

/** Of the canonical form of `{classification, matches}`. */
export function hashAnswer({ matches, classification }: Answer): string {
  const head = classification ? `"classification":${canonical(classification)},` : '';
  return sha256(`{${head}"matches":[${matches.map(substanceOf).join(',')}]}`);
}
