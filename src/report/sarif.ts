import { formatClusterId } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { findingKey, isProblem } from '../model/findings.ts';
import { findGap } from '../model/gaps.ts';
import { hashParts } from '../model/hash.ts';
import type { FilePlace } from '../model/result.ts';
import { listScripts } from '../model/selection.ts';
import type { LocateManifests } from './baseline.ts';
import { describeMatch, type Gate, sortBySeverity } from './gate.ts';
import { formatDefinitionName, formatResultTitle, type ReportedMatch, type ReportedResult } from './results.ts';
import { INCOMPLETE_RULE, summarizePolicy, toSarifLevel, toSarifMessage, toSarifRule } from './sarif-rules.ts';
import { formatJson } from './text.ts';

// This is what `select -o sarif` prints: one SARIF 2.1.0 run, as GitHub code scanning takes it. An upload closes every alert
// that it lacks, so whatever is missing from the run is an error of its own at the top. Excepted objects are left out,
// because GitHub ignores `suppressions` and would keep their alerts open.

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** GitHub refuses a run with more results than this. */
const MAX_RESULTS = 25_000;

/** One line of a file, as SARIF refers to it. */
export interface SourceLine {
  /** It is percent-encoded, and relative to the root of the repository if the file is in one. */
  uri: string;
  line: number;
  length?: number;
}

export interface SarifContext {
  /** The version of moonsieve. */
  version: string;
  policies: ReadonlyMap<string, Definition>;
  gate: Gate;
  locateManifests: LocateManifests;
  resolvePlace: (place: FilePlace) => SourceLine;
  onWarning: (message: string) => void;
}

/** What becomes one SARIF result. */
interface Alert {
  ruleId: string;
  level: string;
  text: string;
  place: SourceLine;
  /** These say what the alert is about, and are the same in the next run. */
  identity: string[];
  baselined?: boolean;
  properties?: object;
}

/** GitHub demands a file for every result, so what has none gets a path that names it. */
function inventPlace(...segments: (string | undefined)[]): SourceLine {
  const path = ['moonsieve', ...segments].flatMap((it) => (it ? encodeURIComponent(it.toWellFormed()) : []));
  return { uri: path.join('/'), line: 1 };
}

function toGapAlerts(result: ReportedResult, { policies, resolvePlace }: SarifContext): Alert[] {
  const gap = findGap(result);
  if (!gap) return [];
  const [cluster, name] = [formatClusterId(result.cluster), formatDefinitionName(result)];
  const policy = policies.get(definitionId(result));
  const [error] = result.errors;
  // A script's error may be in a bundled policy, so the object that it failed on is the more useful place.
  const { file, line = 1 } = error?.source ?? error ?? (policy && listScripts(policy.spec)[0]?.place) ?? {};
  return [
    {
      ruleId: INCOMPLETE_RULE.id,
      level: 'error',
      text: `${formatResultTitle(result)}: ${gap.state}: ${gap.message}`,
      place: file ? resolvePlace({ file, line }) : inventPlace('clusters', cluster, name),
      identity: [INCOMPLETE_RULE.id, name, cluster],
      properties: { policy: name, cluster, state: gap.state },
    },
  ];
}

function toMatchAlert(match: ReportedMatch, result: ReportedResult, context: SarifContext): Alert {
  const { apiVersion, kind, namespace, name, owner, source, baselined } = match;
  const [cluster, ruleId] = [formatClusterId(result.cluster), formatDefinitionName(result)];
  const policy = context.policies.get(definitionId(result));
  const place = source ? context.resolvePlace(source) : inventPlace('clusters', cluster, namespace, kind, name);
  const summary = !match.message && policy ? `: ${summarizePolicy(policy)}` : '';
  // The file is part of the identity only where it has to tell manifests of one name apart.
  const file = context.locateManifests(match).length > 1 ? place.uri : '';
  return {
    ruleId,
    level: toSarifLevel(result.severity),
    text: `${source ? '' : `${cluster}: `}${describeMatch(match)}${summary}`,
    place,
    identity: [ruleId, cluster, findingKey(match), kind, file],
    baselined,
    properties: { cluster, apiVersion, kind, namespace, name, owner },
  };
}

function toOverflowAlert(omitted: number): Alert {
  const advice = 'Those in a baseline go first, and then the least severe. -o json has them all';
  return {
    ruleId: INCOMPLETE_RULE.id,
    level: 'error',
    text: `${omitted} matches are left out, since a SARIF run holds at most ${MAX_RESULTS} results. ${advice}.`,
    place: inventPlace('report'),
    identity: [INCOMPLETE_RULE.id],
  };
}

function toSarifResults(alerts: readonly Alert[], ruleIds: readonly string[], { baseline }: Gate): object[] {
  const timesSeen = new Map<string, number>();
  return alerts.map(({ ruleId, level, text, place: { uri, line, length }, identity, baselined, properties }) => {
    const hash = Buffer.from(hashParts(identity), 'base64').toString('hex', 0, 16);
    const occurrence = (timesSeen.get(hash) ?? 0) + 1;
    timesSeen.set(hash, occurrence);
    const region = { startLine: line, startColumn: 1, endLine: line, endColumn: (length || 1) + 1 };
    return {
      ruleId,
      ruleIndex: ruleIds.indexOf(ruleId),
      level,
      message: toSarifMessage(text),
      locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
      partialFingerprints: { primaryLocationLineHash: `${hash}:${occurrence}` },
      // SARIF wants these two on every result of a run, or on none.
      ...(baseline && {
        baselineState: baselined ? 'unchanged' : 'new',
        suppressions: baselined ? [{ kind: 'external', justification: 'It is in the baseline.' }] : [],
      }),
      properties,
    };
  });
}

export function formatSarif(results: readonly ReportedResult[], context: SarifContext): string {
  const gaps = results.flatMap((result) => toGapAlerts(result, context));
  const matches = sortBySeverity(results)
    .flatMap((result) => (result.matches ?? []).filter(isProblem).map((match) => toMatchAlert(match, result, context)))
    .sort((a, b) => Number(a.baselined ?? false) - Number(b.baselined ?? false));
  const total = gaps.length + matches.length;
  const overflow = total > MAX_RESULTS ? [toOverflowAlert(total - MAX_RESULTS + 1)] : [];
  for (const { text } of overflow) context.onWarning(text);
  const errors = [...overflow, ...gaps];
  const rules = [
    ...Array.from(context.policies.values(), toSarifRule),
    ...(errors.length > 0 ? [INCOMPLETE_RULE] : []),
  ];
  const ruleIds = rules.map(({ id }) => id as string);
  const warnings = new Set(results.flatMap((result) => result.warnings ?? []));
  const toolExecutionNotifications = [
    ...errors.map(({ text }) => ({ level: 'error', message: toSarifMessage(text) })),
    ...Array.from(warnings, (text) => ({ level: 'warning', message: toSarifMessage(text) })),
  ];
  const run = {
    tool: { driver: { name: 'moonsieve', semanticVersion: context.version, rules } },
    invocations: [{ executionSuccessful: errors.length === 0, toolExecutionNotifications }],
    columnKind: 'utf16CodeUnits',
    results: toSarifResults([...errors, ...matches].slice(0, MAX_RESULTS), ruleIds, context.gate),
  };
  return formatJson({ $schema: SCHEMA, version: '2.1.0', runs: [run] });
}
