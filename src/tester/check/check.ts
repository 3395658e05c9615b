import { resolve } from 'node:path';
import { mapConcurrently } from '../../async/concurrency.ts';
import { getActionTransform } from '../../engine/action-preview.ts';
import type { Engine } from '../../engine/engine.ts';
import type { Place } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { locateScriptLine, type Script } from '../../model/origin.ts';
import { type CelRule, listCelRules, listScripts } from '../../model/selection.ts';
import { toScriptKey } from '../policy-files.ts';
import type { TrialInput } from '../suites/case.ts';
import { runTrial } from '../trial.ts';
import { lintFields } from './fields/lint-fields.ts';
import { openSchemaCatalog, type SchemaSource } from './fields/schema-catalog.ts';
import {
  type CheckFinding,
  type CheckReport,
  sortFindings,
  toFixtureFinding,
  toNilCrashFinding,
  toSyntaxFinding,
} from './findings.ts';
import type { CheckInputs } from './inputs.ts';
import { checkGlobals, listScriptUses } from './lint-globals.ts';
import { checkLibraryUse } from './lint-library.ts';
import { findNilCrashes } from './nil-crashes.ts';

// `moonsieve check` finds bugs in policies without needing expected results. It lints each script, checks the fields
// that it reads against schemas, and then runs the scripts on fixtures, also with fields removed, to find those that crash.

const TRIALS_AT_ONCE = 4;

/** A script that has an error from one of these rules cannot be run on fixtures. */
const FATAL_RULES: CheckFinding['rule'][] = ['syntax', 'missing-evaluate'];

const toLineKey = ({ file = '', line }: Place): string => `${resolve(file)}:${line}`;

export interface CheckRunOptions {
  /** Fields are checked against this cluster's schemas. If it cannot be read, the check throws. */
  cluster?: SchemaSource;
  /** It is called each time that a set of fixtures has been searched for nil crashes. */
  onTrial?: () => void;
}

interface Lint {
  /** The findings of each script, by its key. */
  byScript: Map<string, CheckFinding[]>;
  /** The rules that do not compile. */
  byRule: Map<CelRule, CheckFinding>;
}

/** Lints every script and compiles every CEL rule. */
async function lintPolicies(engine: Engine, { policies }: CheckInputs): Promise<Lint> {
  const byScript = new Map<string, CheckFinding[]>();
  const byRule = new Map<CelRule, CheckFinding>();
  for (const { definition, openLibs } of policies) {
    // A shared script is linted again if this policy has it without Argo CD's open libraries, which is stricter.
    for (const use of listScriptUses(definition).filter(
      ({ script }) => openLibs === false || !byScript.has(toScriptKey(script)),
    )) {
      const findings = await engine.outline(use.script).then(
        (outline) => [...checkGlobals(use, outline), ...checkLibraryUse(use.script, outline, openLibs)],
        (error: unknown) => [toSyntaxFinding(error)],
      );
      byScript.set(toScriptKey(use.script), findings);
    }
    const compile = (rule: CelRule): Promise<unknown> =>
      engine
        .check({ resourceSelectors: [{ group: '', kind: '', evaluateCEL: [rule] }] })
        .catch((error: unknown) => byRule.set(rule, toSyntaxFinding(error)));
    await Promise.all(listCelRules(definition.spec).map(compile));
  }
  return { byScript, byRule };
}

export async function checkPolicies(
  engine: Engine,
  inputs: CheckInputs,
  { cluster, onTrial }: CheckRunOptions = {},
): Promise<CheckReport> {
  const catalog = await openSchemaCatalog([...new Set(inputs.trials.flatMap(({ objects }) => objects))], cluster);
  const { byScript, byRule } = await lintPolicies(engine, inputs);
  const compiles = (source: Script | CelRule): boolean =>
    'rule' in source ? !byRule.has(source) : !byScript.get(toScriptKey(source))?.some(({ rule }) => rule === 'syntax');
  const definitions = inputs.policies.map(({ definition }) => definition);
  const fields = await lintFields(definitions, catalog, compiles);
  const findings = [...inputs.findings, ...[...byScript.values()].flat(), ...byRule.values(), ...fields.findings];
  const isBroken = (script: Script): boolean =>
    byScript
      .get(toScriptKey(script))
      ?.some(({ severity, rule }) => severity === 'error' && FATAL_RULES.includes(rule)) ?? false;
  const canRun = ({ definition }: TrialInput): boolean => !listScripts(definition.spec).some(isBroken);
  const searches = await mapConcurrently(inputs.trials.filter(canRun), TRIALS_AT_ONCE, (trial) =>
    findNilCrashes(engine, trial).finally(onTrial),
  );

  const transformTrials = inputs.trials.filter((trial) => {
    const transform = getActionTransform(trial.definition);
    return transform && !isBroken(transform) && canRun(trial);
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
  const runnable = definitions.filter(({ spec }) => !listScripts(spec).some(isBroken));
  const scripts = new Map(runnable.flatMap(({ spec }) => listScripts(spec)).map((it) => [toScriptKey(it), it]));
  const untried = [...scripts].flatMap(([key, script]): CheckReport['untried'] =>
    scriptsRun.has(key) && !scriptsOverLimit.has(key)
      ? []
      : [{ ...locateScriptLine(script, 1), why: scriptsOverLimit.has(key) ? 'too many fields' : 'no fixtures' }],
  );
  for (const script of fields.tooComplex) untried.push({ ...locateScriptLine(script, 1), why: 'too complex' });
  const ordered = sortFindings(findings);
  const errors = ordered.filter(({ severity }) => severity === 'error').length;
  return {
    errors,
    warnings: ordered.length - errors,
    policies: inputs.policies.length,
    scripts: byScript.size,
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
