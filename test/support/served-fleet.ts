import type { Match, Outcome, ScriptFailure } from '../../src/model/result.ts';
import { serveFleet } from './server.ts';
import { found, startStoredFleet } from './stored-fleet.ts';

export const TOKENS = 'all-token,platform\nshop-token,shop team,shop;shop-staging\n';
export const [ALL, SHOP] = ['all-token', 'shop-token'];

export const pod = (namespace: string, name: string, fields: Partial<Match> = {}): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace,
  name,
  ...fields,
});

export const scriptError = (namespace: string, name: string): ScriptFailure => ({
  ...pod(namespace, name),
  file: 'policy.yaml',
  line: 12,
  message: `no such field in ${namespace}/${name}`,
});

/** The outcome of a run that found these matches, and whose script failed on some other objects. */
export const partlyFound = (matches: Match[], errors: ScriptFailure[], errorCount = errors.length): Outcome => ({
  ...found(matches),
  errors,
  counts: { listed: matches.length + errorCount, matched: matches.length, errors: errorCount },
  undecided: [],
});

/** A stored fleet with a server in front of it. */
export async function startServedFleet(tokens?: string) {
  const fleet = await startStoredFleet();
  return { ...fleet, ...(await serveFleet(fleet.redis.url, { tokens })) };
}
