import type { Json } from '../model/json.ts';
import { DEFAULT_SEVERITY, type PolicyInfo } from '../model/policy-info.ts';
import { alignColumns, formatTable, indent, joinParagraphs } from './text.ts';

// These are the tables of `moonsieve policies`: the whole library, one pack, and one policy.

/** One bundled policy, as `policies -o json` prints it. */
export interface PolicyEntry extends PolicyInfo {
  name: string;
  packs: string[];
  /** Maps the name of each parameter to its default. */
  parameters: Record<string, Json>;
  parameterDescriptions: Record<string, string>;
  /** The kinds that it selects, each as `apps/Deployment`, or `Pod` in the core group. */
  kinds: string[];
  /** It also reads these kinds, through its lookups. */
  lookupKinds: string[];
  file: string;
}

export interface PackEntry {
  name: string;
  description: string;
  policies: string[];
}

const PAGE_WIDTH = 120;

function takeFirstSentence(text = ''): string {
  const [paragraph = ''] = text.trim().split(/\n\s*\n/);
  return paragraph.replace(/\s+/g, ' ').split(/(?<=\.) (?=[A-Z])/)[0] ?? '';
}

/** Breaks each paragraph of a text into lines that fit a page. */
function wrapText(text = ''): string[] {
  const line = new RegExp(String.raw`\S.{0,${PAGE_WIDTH - 3}}(?= |$)|\S+`, 'g');
  return joinParagraphs(text.split(/\n\s*\n/).map((paragraph) => paragraph.replace(/\s+/g, ' ').match(line) ?? []));
}

function formatPolicyTable(policies: readonly PolicyEntry[], showsPacks: boolean): string[] {
  return formatTable(
    policies.map(({ name, severity = DEFAULT_SEVERITY, category, packs, description }) => ({
      NAME: name,
      SEVERITY: severity,
      CATEGORY: category,
      PACKS: showsPacks ? packs.join(',') : undefined,
      DESCRIPTION: takeFirstSentence(description),
    })),
  );
}

export function formatLibrary(policies: readonly PolicyEntry[], packs: readonly PackEntry[]): string[] {
  const rows = packs.map(({ name, policies: { length }, description }) => ({
    PACK: name,
    POLICIES: length,
    DESCRIPTION: takeFirstSentence(description),
  }));
  return joinParagraphs([formatPolicyTable(policies, true), formatTable(rows)]);
}

export function formatPack({ description }: PackEntry, members: readonly PolicyEntry[]): string[] {
  return joinParagraphs([wrapText(description), formatPolicyTable(members, false)]);
}

function formatSection(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [`${heading}:`, ...indent(lines).map((line) => line.trimEnd())] : [];
}

export function formatPolicy(policy: PolicyEntry): string[] {
  const facts = Object.entries({
    Name: policy.name,
    Severity: policy.severity ?? DEFAULT_SEVERITY,
    Category: policy.category ?? '',
    Packs: policy.packs.join(', '),
    File: policy.file,
  });
  // Each default is written as --param takes it.
  const parameters = Object.entries(policy.parameters).flatMap(([key, value]) => [
    `${key}=${JSON.stringify(value)}`,
    ...indent(wrapText(policy.parameterDescriptions[key])),
  ]);
  return joinParagraphs([
    alignColumns(facts.flatMap(([heading, value]) => (value ? [[`${heading}:`, value]] : []))),
    formatSection('Description', wrapText(policy.description)),
    formatSection('Remediation', wrapText(policy.remediation)),
    formatSection('Parameters, with their defaults', parameters),
    formatSection('Selects', wrapText(policy.kinds.join(', '))),
    formatSection('Also reads', wrapText(policy.lookupKinds.join(', '))),
  ]);
}
