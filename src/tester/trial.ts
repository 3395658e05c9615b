import type { Engine, SelectOptions } from '../engine/engine.ts';
import type { Evaluation } from '../engine/evaluation.ts';
import { parseClusterId } from '../model/cluster.ts';
import { applyExceptions } from '../model/exception.ts';
import type { Result } from '../model/result.ts';
import { listObjectOutcomes, type ObjectOutcome } from './object-outcomes.ts';
import type { TrialInput } from './suites/case.ts';
import { createTrialSource } from './trial-logs.ts';

// Runs one policy on objects that are already in memory. `test`, `check`, `capture` and the library's `evaluate` use this.

/** A result of `select --from` names its cluster the same way. */
const CLUSTER_NAME = 'files';

/** What a policy made of some objects. */
export interface TrialResult {
  result: Result;
  /** This says what became of each object, in their order. It is empty if the run failed. */
  objectOutcomes: ObjectOutcome[];
}

/** Runs a policy on some objects, as a worker would on a cluster that had just those. */
export async function runTrial(engine: Engine, trial: TrialInput, options: SelectOptions = {}): Promise<TrialResult> {
  const { exceptions = [], now = options.now ?? new Date() } = trial;
  const cluster = { name: trial.cluster?.name ?? CLUSTER_NAME, labels: trial.cluster?.labels ?? {} };
  const definition = applyExceptions(trial.definition, exceptions, cluster.name, now.getTime());
  const source = createTrialSource(trial);
  const evaluations = await engine.evaluate([definition], parseClusterId(cluster.name), source, {
    ...options,
    now,
    cluster,
    keepListed: true,
  });
  const [evaluation] = evaluations as [Evaluation];
  const { outcome } = evaluation;
  return {
    result: evaluation.toResult(),
    objectOutcomes: 'answer' in outcome ? await listObjectOutcomes(trial, outcome) : [],
  };
}
