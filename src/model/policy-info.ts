// What a policy says about itself, for people. None of it changes which objects match, so none of it is in a hash.

/** These are in ascending order. */
export const SEVERITIES = ['info', 'low', 'medium', 'high', 'critical'] as const;

export type Severity = (typeof SEVERITIES)[number];

/** A policy that states no severity counts as this. */
export const DEFAULT_SEVERITY: Severity = 'medium';

export interface PolicyInfo {
  /** What a match means. */
  description?: string;
  /** What to do about a match. */
  remediation?: string;
  severity?: Severity;
  category?: string;
}

/** The more severe, the higher the rank. It starts at 0. */
export function rankSeverity(severity: Severity = DEFAULT_SEVERITY): number {
  return SEVERITIES.indexOf(severity);
}

export function isAtLeast(severity: Severity | undefined, threshold: Severity): boolean {
  return rankSeverity(severity) >= rankSeverity(threshold);
}
