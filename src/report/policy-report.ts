import { createHash } from 'node:crypto';
import { type DefinitionIdentity, definitionId } from '../model/definition.ts';
import type { JsonObject } from '../model/json.ts';
import { objectKey } from '../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo } from '../model/policy-info.ts';
import type { Match } from '../model/result.ts';
import { shorten } from '../model/text.ts';

// This file builds a PolicyReport: one policy's failures in one namespace. It leaves out `apiVersion` and `kind`, because
// the rest is the same in wgpolicyk8s.io and in openreports.io.

export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const MANAGER = 'moonsieve';
export const FLEET_LABEL = 'moonsieve.dev/fleet';
export const DEFINITION_ANNOTATION = 'moonsieve.dev/definition';
export const STALE_ANNOTATION = 'moonsieve.dev/stale';

/** It matches the name of every report, of any fleet. */
export const REPORT_NAME = /^moonsieve-[-a-z0-9]*[0-9a-f]{16}$/;

/** This is a third of the 1.5 MiB that etcd takes by default. The rest is room for metadata, including other people's. */
export const MAX_RESULTS_BYTES = 512 * 1024;

/** A name then has at most 63 characters. */
const MAX_SLUG_LENGTH = 36;

/** A policy on one cluster. `fleet` is from `computeFleetId`. */
export interface ReportedPolicy extends DefinitionIdentity, PolicyInfo {
  fleet: string;
}

/** The failures of one report. `results` may be only the first of them. */
export interface ReportFailures {
  results: Iterable<JsonObject>;
  count: number;
}

/** Says why a report is not the whole and current answer. */
export interface ReportError {
  message: string;
  /** The failures are those of an earlier run. */
  isStale: boolean;
}

export interface ReportContent {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  body: { summary: Record<string, number>; results: JsonObject[] };
}

/** Returns a hash that is fit for a name or a label. */
export function hashToHex(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** The cluster's id is part of it, so that a cluster which a fleet knows under two names gets two sets of reports. */
export function computeFleetId(prefix: string, cluster: string): string {
  return hashToHex([prefix, cluster]);
}

function toSlug(name: string): string {
  const words = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return words.slice(0, MAX_SLUG_LENGTH).replace(/^-|-$/g, '');
}

/** All the reports of a policy have this name, each in its own namespace. */
export function formatReportName(policy: DefinitionIdentity, fleet: string): string {
  return [MANAGER, toSlug(policy.name), hashToHex([fleet, definitionId(policy)])].filter(Boolean).join('-');
}

/** The API server would replace half a surrogate pair, and the report would then never equal what was sent. */
const cleanText = (text: string): string => shorten(text).toWellFormed();

function buildCommonFields({ namespace, name, severity = DEFAULT_SEVERITY, category }: ReportedPolicy): JsonObject {
  return {
    source: MANAGER,
    policy: cleanText(namespace ? `${namespace}/${name}` : name),
    severity,
    ...(category && { category: cleanText(category) }),
  };
}

/** Gives a `fail` result for each match. It builds each only when asked, since most of a long list is never written. */
export function* toFailResults(policy: ReportedPolicy, matches: readonly Match[]): Generator<JsonObject> {
  const common = buildCommonFields(policy);
  for (const match of matches) {
    const { apiVersion, kind, namespace, name, uid, message, health, owner, since } = match;
    yield {
      ...common,
      result: 'fail',
      message: cleanText(message || policy.description || `It matches ${policy.name}.`),
      resources: [{ apiVersion, kind, ...(namespace && { namespace }), name: cleanText(name), ...(uid && { uid }) }],
      ...(since && { timestamp: { seconds: Math.floor(Date.parse(since) / 1000), nanos: 0 } }),
      properties: {
        resultID: hashToHex([policy.fleet, definitionId(policy), objectKey(match)]),
        ...(health && { health }),
        ...(owner && { owner: cleanText(`${owner.kind}/${owner.name}`) }),
      },
    };
  }
}

/** Returns the size in etcd, with a comma. Go's encoder writes each of these characters as six bytes. */
function measureStoredBytes(result: JsonObject): number {
  return Buffer.byteLength(JSON.stringify(result).replace(/[<>&\u2028\u2029]/g, '\\u0000')) + 1;
}

function markStale(result: JsonObject): JsonObject {
  return { ...result, properties: { ...(result.properties as JsonObject), stale: 'true' } };
}

/** Builds the report of one namespace. The cluster-wide one has the empty namespace. */
export function buildReport(
  policy: ReportedPolicy,
  namespace: string,
  failures: ReportFailures,
  error?: ReportError,
): ReportContent {
  const id = definitionId(policy);
  const listed: JsonObject[] = [];
  let bytes = 0;
  for (const failure of failures.results) {
    const result = error?.isStale ? markStale(failure) : failure;
    bytes += measureStoredBytes(result);
    if (bytes > MAX_RESULTS_BYTES) break;
    listed.push(result);
  }
  const errorResult = error && {
    ...buildCommonFields(policy),
    result: 'error',
    message: cleanText(error.message),
    properties: { resultID: hashToHex([policy.fleet, id, namespace]) },
  };
  const { description, remediation } = policy;
  return {
    labels: { [MANAGED_BY_LABEL]: MANAGER, [FLEET_LABEL]: policy.fleet, 'moonsieve.dev/policy': toSlug(policy.name) },
    annotations: {
      [DEFINITION_ANNOTATION]: id,
      ...(description && { 'moonsieve.dev/description': cleanText(description) }),
      ...(remediation && { 'moonsieve.dev/remediation': cleanText(remediation) }),
      ...(error?.isStale && { [STALE_ANNOTATION]: cleanText(error.message) }),
      ...(listed.length < failures.count && {
        'moonsieve.dev/truncated': `This report lists ${listed.length} of ${failures.count} failures. moonsieve status has them all.`,
      }),
    },
    body: {
      summary: { pass: 0, fail: failures.count, warn: 0, error: error ? 1 : 0, skip: 0 },
      results: errorResult ? [errorResult, ...listed] : listed,
    },
  };
}
