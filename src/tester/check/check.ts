import { resolve } from 'node:path';
import { mapConcurrently } from '../../async/concurrency.ts';
import { getActionTransform } from '../../engine/action-preview.ts';
import type { Engine } from '../../engine/engine.ts';
import type { Place } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { locateScriptLine } from '../../model/origin.ts';
import { listModules, listScripts } from '../../model/selection.ts';
import { toScriptKey } from '../policy-files.ts';
import type { TrialInput } from '../suites/case.ts';
import { runTrial } from '../trial.ts';
import { lintFields, listLibraryMembers } from './fields/lint-fields.ts';
import { openSchemaCatalog, type SchemaSource } from './fields/schema-catalog.ts';
import { type CheckReport, sortFindings, toFixtureFinding, toNilCrashFinding } from './findings.ts';
import type { CheckInputs } from './inputs.ts';
import { lintPolicies } from './lint.ts';
import { lintKinds } from './lint-kinds.ts';
import { findNilCrashes } from './nil-crashes.ts';

// `moonsieve check` finds bugs in policies without needing expected results. It lints each script, checks the fields
// that it reads against schemas, and then runs the scripts on fixtures, also with fields removed, to find those that crash.

const TRIALS_AT_ONCE = 4;

const toLineKey = ({ file = '', line }: Place): string => `${resolve(file)}:${line}`;

export interface CheckRunOptions {
  /** Kinds and fields are checked against this cluster's. If it cannot be read, the check throws. */
  cluster?: SchemaSource;
  /** It is called each time that a set of fixtures has been searched for nil crashes. */
  onTrial?: () => void;
}

export async function checkPolicies(
  engine: Engine,
  inputs: CheckInputs,
  { cluster, onTrial }: CheckRunOptions = {},
): Promise<CheckReport> {
  const catalog = await openSchemaCatalog([...new Set(inputs.trials.flatMap(({ objects }) => objects))], cluster);
  const lint = await lintPolicies(engine, inputs.policies);
  const definitions = inputs.policies.map(({ definition }) => definition).filter(({ exception }) => !exception);
  const fields = await lintFields(definitions, {
    catalog,
    compiles: lint.compiles,
    libraryMembers: await listLibraryMembers(engine),
  });
  const kindFindings = await lintKinds(inputs.policies, cluster);
  const findings = [...inputs.findings, ...lint.findings, ...fields.findings];
  const canRun = ({ definition: { spec } }: Pick<TrialInput, 'definition'>): boolean =>
    [...listScripts(spec), ...listModules(spec)].every(lint.canRun);
  // Fixtures without logs stand for Pods whose containers have not started, on which a script must not crash either.
  const trials = inputs.trials.map((trial) => ({ ...trial, logs: trial.logs ?? [] }));
  const searches = await mapConcurrently(trials.filter(canRun), TRIALS_AT_ONCE, (trial) =>
    findNilCrashes(engine, trial).finally(onTrial),
  );

  const transformTrials = trials.filter((trial) => {
    const transform = getActionTransform(trial.definition);
    return transform && lint.canRun(transform) && canRun(trial);
  });
  const transformRuns = await mapConcurrently(transformTrials, TRIALS_AT_ONCE, (trial) => runTrial(engine, trial));

  // Running adds at most one finding to a line, and none if linting found an error there, which is the likely cause.
  const reportedLines = new Set(findings.filter(({ severity }) => severity === 'error').map(toLineKey));
  for (const failure of [
    ...searches.flatMap(({ failures }) => failures),
    ...transformRuns.flatMap(({ result }) => result.errors),
  ]) {
    if (!reportedLines.has(toLineKey(failure))) findings.push(toFixtureFinding(failure));
    reportedLines.add(toLineKey(failure));
  }
  const crashes = searches.flatMap((it) => it.crashes).filter(({ failure }) => !reportedLines.has(toLineKey(failure)));
  findings.push(...Array.from(groupBy(crashes, ({ failure }) => toLineKey(failure)).values(), toNilCrashFinding));

  const scriptsRun = new Set(searches.flatMap((it) => it.scriptsRun.map(toScriptKey)));
  const scriptsOverLimit = new Set(searches.flatMap((it) => it.scriptsOverLimit.map(toScriptKey)));
  const runnable = definitions.filter((definition) => canRun({ definition }));
  const scripts = new Map(runnable.flatMap(({ spec }) => listScripts(spec)).map((it) => [toScriptKey(it), it]));
  const untried = [...scripts].flatMap(([key, script]): CheckReport['untried'] =>
    scriptsRun.has(key) && !scriptsOverLimit.has(key)
      ? []
      : [{ ...locateScriptLine(script, 1), why: scriptsOverLimit.has(key) ? 'too many fields' : 'no fixtures' }],
  );
  for (const script of fields.tooComplex) untried.push({ ...locateScriptLine(script, 1), why: 'too complex' });
  const ordered = sortFindings([...kindFindings, ...findings]);
  const errors = ordered.filter(({ severity }) => severity === 'error').length;
  return {
    errors,
    warnings: ordered.length - errors,
    policies: definitions.length,
    scripts: lint.scripts,
    reruns: searches.reduce((sum, { reruns }) => sum + reruns, 0),
    findings: ordered,
    untried,
    schemas: {
      builtIn: catalog.builtInVersion,
      missing: [...catalog.missing].sort(),
      ...(cluster && { notOnCluster: [...catalog.notOnCluster].sort() }),
    },
  };
}
