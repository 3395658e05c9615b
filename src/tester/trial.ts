import type { Engine, SelectOptions } from '../engine/engine.ts';
import { createObjectSource } from '../files/source.ts';
import type { Outcome, Result } from '../model/result.ts';
import { buildResult, toResultIdentity } from '../model/status.ts';
import type { Trial } from './case.ts';
import { type Fate, fatesOf } from './fates.ts';
import { runLocally } from './local-run.ts';

/** As in a result of `select --from`. */
const CLUSTER = { name: 'files' };

export interface Observation {
  result: Result;
  /** One for each object, or none if the run failed. */
  fates: Fate[];
}

/** Runs a policy on some objects, as a worker would on a cluster that held just those. */
export async function runTrial(engine: Engine, trial: Trial, options: SelectOptions = {}): Promise<Observation> {
  const { definition, objects, kubernetesVersion, now = options.now } = trial;
  const source = createObjectSource(objects, kubernetesVersion);
  const [outcome] = (await runLocally(engine, [definition], source, { ...options, now, keepListed: true })) as [
    Outcome,
  ];
  return {
    result: buildResult(toResultIdentity(definition, CLUSTER), outcome),
    fates: 'answer' in outcome ? await fatesOf(trial, outcome) : [],
  };
}
