import { resolve } from 'node:path';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { Engine } from '../../engine/engine.ts';
import { asMoonsieveError, type MoonsieveError, type Place, prefixPlace } from '../../model/errors.ts';
import { groupBy } from '../../model/groups.ts';
import { describeObject } from '../../model/object.ts';
import { placeInScript, type Script } from '../../model/origin.ts';
import type { ScriptFailure } from '../../model/result.ts';
import { listCelRules, listScripts } from '../../model/selection.ts';
import type { Trial } from '../case.ts';
import { fieldName } from '../field-name.ts';
import { scriptKey } from '../inventory.ts';
import { getActionTransform } from '../local-run.ts';
import { runTrial } from '../trial.ts';
import { severityOf } from './fields.ts';
import { type Finding, inOrder } from './finding.ts';
import { checkGlobals, listUses } from './globals.ts';
import { checkLibraryUse } from './library.ts';
import { type Crash, probe } from './removals.ts';
import type { Subjects } from './subjects.ts';

const TRIALS_AT_ONCE = 4;
const NAMED_FIELDS = 3;

/** A script with an error of one of these rules cannot be tried on fixtures. */
const FATAL_RULES: Finding['rule'][] = ['syntax', 'missing-evaluate'];

/** What `-o json` prints. */
export interface CheckReport {
  errors: number;
  warnings: number;
  policies: number;
  scripts: number;
  /** Runs with a field removed. */
  reruns: number;
  findings: Finding[];
  /** The scripts that were not tried for nil crashes, or not with every field. */
  untried: (Place & { why: 'no fixtures' | 'too many fields' })[];
}

const lineKey = ({ file = '', line }: Place): string => `${resolve(file)}:${line}`;

/** Anything but a fault of the policy is thrown on. */
function findingOf(thrown: unknown): Finding {
  const error: MoonsieveError = asMoonsieveError(thrown);
  if (!['LuaError', 'CelError', 'LimitExceeded'].includes(error.reason)) throw error;
  const { file, line, message } = error;
  return { severity: 'error', file, line, rule: 'syntax', message: message.replace(prefixPlace('', error), '') };
}

/** Each script's findings, by its key. CEL rules are only compiled. */
async function read(engine: Engine, { policies }: Subjects): Promise<[Map<string, Finding[]>, Finding[]]> {
  const byScript = new Map<string, Finding[]>();
  const others: Finding[] = [];
  for (const { definition, openLibs } of policies) {
    // One script may serve several kinds, of which only some have the open libraries.
    for (const use of listUses(definition).filter(
      ({ script }) => openLibs === false || !byScript.has(scriptKey(script)),
    )) {
      const findings = await engine.outline(use.script).then(
        (outline) => [...checkGlobals(use, outline), ...checkLibraryUse(use.script, outline, openLibs)],
        (error: unknown) => [findingOf(error)],
      );
      byScript.set(scriptKey(use.script), findings);
    }
    const compiled = listCelRules(definition.spec).map((rule) =>
      engine.check({ resourceSelectors: [{ group: '', kind: '', evaluateCEL: [rule] }] }),
    );
    for (const it of await Promise.allSettled(compiled))
      if (it.status === 'rejected') others.push(findingOf(it.reason));
  }
  return [byScript, others];
}

function fixtureFinding({ file, line, message, kind, namespace, name = '' }: ScriptFailure): Finding {
  const on = kind ? `on ${describeObject({ kind, namespace, name })}` : 'on the fixtures';
  return {
    severity: 'error',
    file,
    line,
    rule: / unknown key.* and no "/.test(message) ? 'unknown-key' : 'fixture-error',
    message: `fails ${on}: ${message}`,
  };
}

/** One finding for the crashes of one line. */
function crashFinding(crashes: [Crash, ...Crash[]]): Finding {
  const certain = crashes.filter(({ object, field }) => severityOf(object, field) === 'error');
  const [{ object, failure }] = [...certain, ...crashes] as [Crash];
  const fields = [...new Set([...certain, ...crashes].map(({ field }) => fieldName(field)))];
  const more = fields.length > NAMED_FIELDS ? ` or ${fields.length - NAMED_FIELDS} more` : '';
  const message = `fails if the ${object.kind} has no ${fields.slice(0, NAMED_FIELDS).join(' or ')}${more}: ${failure.message}`;
  const severity = certain.length > 0 ? 'error' : 'warning';
  return { severity, file: failure.file, line: failure.line, rule: 'nil-crash', message, fields };
}

export async function check(engine: Engine, subjects: Subjects, onTrial?: () => void): Promise<CheckReport> {
  const [byScript, others] = await read(engine, subjects);
  const findings = [...subjects.findings, ...[...byScript.values()].flat(), ...others];
  const isBroken = (script: Script): boolean =>
    byScript.get(scriptKey(script))?.some(({ severity, rule }) => severity === 'error' && FATAL_RULES.includes(rule)) ??
    false;
  const canRun = ({ definition }: Trial): boolean => !listScripts(definition.spec).some(isBroken);
  const probes = await mapConcurrently(subjects.trials.filter(canRun), TRIALS_AT_ONCE, (trial) =>
    probe(engine, trial).finally(onTrial),
  );

  const transforming = subjects.trials.filter((trial) => {
    const transform = getActionTransform(trial.definition);
    return transform && !isBroken(transform) && canRun(trial);
  });
  const transformed = await mapConcurrently(transforming, TRIALS_AT_ONCE, (trial) => runTrial(engine, trial));

  // A line has one finding from running, and none if reading it found an error, which is then the likely cause.
  const explained = new Set(findings.filter(({ severity }) => severity === 'error').map(lineKey));
  for (const failure of [
    ...probes.flatMap(({ failures }) => failures),
    ...transformed.flatMap(({ result }) => result.errors),
  ]) {
    if (!explained.has(lineKey(failure))) findings.push(fixtureFinding(failure));
    explained.add(lineKey(failure));
  }
  const crashes = probes.flatMap((it) => it.crashes).filter(({ failure }) => !explained.has(lineKey(failure)));
  findings.push(...Array.from(groupBy(crashes, ({ failure }) => lineKey(failure)).values(), crashFinding));

  const ran = new Set(probes.flatMap((it) => it.ran.map(scriptKey)));
  const cut = new Set(probes.flatMap((it) => it.cut.map(scriptKey)));
  const runnable = subjects.policies
    .map(({ definition }) => definition)
    .filter(({ spec }) => !listScripts(spec).some(isBroken));
  const scripts = new Map(runnable.flatMap(({ spec }) => listScripts(spec)).map((it) => [scriptKey(it), it]));
  const untried = [...scripts].flatMap(([key, script]): CheckReport['untried'] =>
    ran.has(key) && !cut.has(key)
      ? []
      : [{ ...placeInScript(script, 1), why: cut.has(key) ? 'too many fields' : 'no fixtures' }],
  );
  const ordered = inOrder(findings);
  const errors = ordered.filter(({ severity }) => severity === 'error').length;
  return {
    errors,
    warnings: ordered.length - errors,
    policies: subjects.policies.length,
    scripts: byScript.size,
    reruns: probes.reduce((sum, { reruns }) => sum + reruns, 0),
    findings: ordered,
    untried,
  };
}
