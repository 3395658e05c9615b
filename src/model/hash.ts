import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { isJsonObject, type JsonObject } from './json.ts';
import type { Answer, Match } from './result.ts';
import { type SelectionSpec, scriptsOf } from './selection.ts';

// Users store these hashes and compare them across releases: the golden vectors in the tests must never change.

/** Base64 SHA-256 of the RFC 8785 form of `value`, after `replace` has seen each part of it. */
export function hashJson(value: object, replace: (part: unknown) => unknown = (part) => part): string {
  const plain = JSON.stringify(value, (_key, original: unknown) => {
    const part = replace(original);
    // RFC 8785 has no form for half a surrogate pair.
    return typeof part === 'string' ? part.toWellFormed() : part;
  });
  return createHash('sha256')
    .update(canonicalize(JSON.parse(plain)) ?? '')
    .digest('base64');
}

/** A script counts by its text alone, so moving it within a file, or to another, moves no hash. */
export function hashSelection(spec: SelectionSpec, impersonate: string | undefined): string {
  const texts = new Map<unknown, string>(scriptsOf(spec).map((script) => [script, script.lua]));
  return hashJson({ spec, impersonate }, (part) => texts.get(part) ?? part);
}

function withoutVolatileFields(resource: JsonObject): JsonObject {
  if (!isJsonObject(resource.metadata)) return resource;
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...metadata } = resource.metadata;
  return { ...resource, metadata };
}

/** The part of a match that is the answer. Two matches of one object differ only if this does. */
export function substanceOf({ apiVersion, kind, namespace, name, message, health, resource }: Match): object {
  return { apiVersion, kind, namespace, name, message, health, resource: resource && withoutVolatileFields(resource) };
}

export function hashAnswer({ matches, classification }: Answer): string {
  return hashJson({ matches: matches.map(substanceOf), classification });
}
