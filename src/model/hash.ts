import { createHash, type Hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import type { ExceptionSpec } from './exception.ts';
import { isJsonObject, type JsonObject } from './json.ts';
import { type MatchPage, splitIntoPages } from './match-pages.ts';
import type { Script } from './origin.ts';
import type { Answer, Match } from './result.ts';
import { listCelRules, listModules, listScripts, type SelectionSpec } from './selection.ts';
import type { Writes } from './writes.ts';

// Users store these hashes and compare them across releases: the golden vectors in the tests must never change.

/** Returns the RFC 8785 form of `value`, after `replace` has seen each part of it. */
export function toCanonicalJson(value: object, replace: (part: unknown) => unknown = (part) => part): string {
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
export function hashSelection(
  spec: SelectionSpec,
  impersonate: string | undefined,
  writes?: Writes,
  writeScripts: readonly Script[] = [],
): string {
  const scripts = [...listScripts(spec), ...listModules(spec), ...writeScripts];
  const texts = new Map<unknown, unknown>(scripts.map((script) => [script, script.lua]));
  for (const cel of listCelRules(spec)) texts.set(cel, { name: cel.name, rule: cel.rule });
  return sha256(toCanonicalJson({ spec, impersonate, writes }, (part) => texts.get(part) ?? part));
}

export function hashException(exception: ExceptionSpec): string {
  return sha256(toCanonicalJson({ exception }));
}

/** Returns one hash of several hashes or values, which depends on their order. */
export function hashParts(parts: readonly string[]): string {
  return sha256(toCanonicalJson(parts));
}

function dropVolatileFields(resource: JsonObject): JsonObject {
  if (!isJsonObject(resource.metadata)) return resource;
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...metadata } = resource.metadata;
  return { ...resource, metadata };
}

// A match is made canonical for its page's hash, and again when it is compared or its page is rebuilt. That is slow only
// if it has its object.
const canonicalMatches = new WeakMap<Match, string>();

/** Returns the part of a match that is the answer, in canonical form. Two matches of one object differ only if this does. */
export function canonicalizeMatch(match: Match): string {
  const { apiVersion, exception, health, kind, message, name, namespace, resource } = match;
  const answer = { apiVersion, exception, health, kind, message, name, namespace };
  if (!resource) {
    // The keys are in order, so without half of a surrogate pair the plain JSON is canonical already.
    const plain = JSON.stringify(answer);
    return plain.includes('\\ud') ? toCanonicalJson(answer) : plain;
  }
  const canonical =
    canonicalMatches.get(match) ?? toCanonicalJson({ ...answer, resource: dropVolatileFields(resource) });
  canonicalMatches.set(match, canonical);
  return canonical;
}

/** The hash of an answer up to the end of one page. `after` is valid only if the pages before it gave `before`. */
interface HashCheckpoint {
  /** The canonical forms of the page's matches, each with a comma in front. */
  bytes: Buffer;
  before: Hash;
  after: Hash;
}

const checkpoints = new WeakMap<MatchPage, HashCheckpoint>();

const UNCLASSIFIED_START = createHash('sha256').update('{"matches":[');

/** An answer without excepted objects has the hash that it had before there were Exceptions. */
export function hashAnswer({ matches, excepted, classification }: Answer): string {
  const hash = hashMatches(matches, classification);
  return excepted?.length ? hashParts([hash, hashMatches(excepted)]) : hash;
}

/**
 * Hashes the canonical form of `{classification, matches}`. After a change to one match, only its page is made canonical
 * again, and only the bytes from that page on are hashed again.
 */
function hashMatches(matches: readonly Match[], classification?: Answer['classification']): string {
  let hash = classification
    ? createHash('sha256').update(`{"classification":${toCanonicalJson(classification)},"matches":[`)
    : UNCLASSIFIED_START;
  for (const [index, page] of splitIntoPages(matches).entries()) {
    let checkpoint = checkpoints.get(page);
    if (checkpoint?.before !== hash) {
      const bytes = checkpoint?.bytes ?? Buffer.from(`,${page.map(canonicalizeMatch).join(',')}`);
      checkpoint = { bytes, before: hash, after: hash.copy().update(index === 0 ? bytes.subarray(1) : bytes) };
      checkpoints.set(page, checkpoint);
    }
    hash = checkpoint.after;
  }
  return hash.copy().update(']}').digest('base64');
}
