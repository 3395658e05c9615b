import type { Definition } from '../model/definition.ts';
import type { JsonObject } from '../model/json.ts';
import { DEFAULT_SEVERITY, type Severity } from '../model/policy-info.ts';
import { shorten } from '../model/text.ts';
import { formatDefinitionName } from './results.ts';

// In SARIF, each policy is a rule. This file writes the rules and their texts within the limits of GitHub code scanning.

const MAX_TEXT_LENGTH = 1024;
const MAX_TAG_LENGTH = 100;

const LEVELS = { info: 'note', low: 'note', medium: 'warning', high: 'error', critical: 'error' } as const;

/** GitHub turns these scores back into the same words. It has no word for `info`. */
const SECURITY_SCORES: Partial<Record<Severity, string>> = { low: '2.0', medium: '5.5', high: '8.0', critical: '9.5' };

export function toSarifLevel(severity: Severity = DEFAULT_SEVERITY): string {
  return LEVELS[severity];
}

/** SARIF reads `{0}` as a placeholder and `[text](target)` as a link. Brackets that form no link need no escape. */
function escapeMessage(text: string): string {
  return (text.includes('](') ? text.replace(/[\\[\]]/g, '\\$&') : text).replace(/[{}]/g, '$&$&');
}

/** Returns a SARIF message that shows the text as it is. The text is cut before it is escaped, so no escape is split. */
export function toSarifMessage(text: string, maxLength = MAX_TEXT_LENGTH): { text: string } {
  const escaped = escapeMessage(shorten(text.toWellFormed(), maxLength));
  return escaped.length <= maxLength ? { text: escaped } : { text: escapeMessage(shorten(text, maxLength / 2)) };
}

/** Returns the first sentence of the policy's description, or else one that names the policy. */
export function summarizePolicy(policy: Definition): string {
  const [sentence] = (policy.description ?? '').trim().split(/(?<=[.!?])\s+(?=[A-Z])|\n\s*\n/);
  return sentence?.replace(/\s+/g, ' ') || `The object matches the policy ${formatDefinitionName(policy)}.`;
}

export function toSarifRule(policy: Definition): JsonObject {
  const { category, severity = DEFAULT_SEVERITY } = policy;
  const description = policy.description?.trim() || summarizePolicy(policy);
  const remediation = policy.remediation?.trim();
  // A score makes GitHub file the alert as a vulnerability, which a missing probe is not.
  const score = category === 'security' && SECURITY_SCORES[severity];
  return {
    id: formatDefinitionName(policy),
    shortDescription: toSarifMessage(summarizePolicy(policy)),
    fullDescription: toSarifMessage(description),
    help: toSarifMessage(
      remediation ? `${description}\n\nRemediation: ${remediation}` : description,
      8 * MAX_TEXT_LENGTH,
    ),
    defaultConfiguration: { level: toSarifLevel(severity) },
    properties: {
      severity,
      tags: category ? [shorten(category, MAX_TAG_LENGTH)] : [],
      ...(score && { 'security-severity': score }),
    },
  };
}

/** The rule of a result that says what the report lacks. No policy's name has a colon. */
export const INCOMPLETE_RULE = {
  id: 'moonsieve:incomplete',
  shortDescription: { text: 'The report is incomplete.' },
  fullDescription: { text: 'A policy failed, some objects were not judged, or there are too many matches to list.' },
  help: { text: 'Mend the cause that the message names, and run again. Until then, a missing match may not be fixed.' },
  defaultConfiguration: { level: 'error' },
};
