import type { Engine } from '../../engine/engine.ts';
import type { ScriptOutline } from '../../engine/traces.ts';
import type { LoadedDefinition } from '../../files/definitions.ts';
import type { Script } from '../../model/origin.ts';
import { type CelRule, listCelRules, listModules } from '../../model/selection.ts';
import { toScriptKey } from '../policy-files.ts';
import { type CheckFinding, toSyntaxFinding } from './findings.ts';
import { checkGlobals, listScriptUses, type ScriptUse } from './lint-globals.ts';
import { checkLibraryUse } from './lint-library.ts';

// Compiles every script, module and CEL rule of some policies, and applies the rules of `check` that need only their text.

export interface Lint {
  /** A script or module that several policies share may have the same finding several times. */
  findings: CheckFinding[];
  /** It counts the distinct scripts and modules. */
  scripts: number;
  compiles: (code: Script | CelRule) => boolean;
  /** It is false for a script or module that does not compile, or that lacks the function which the engine calls. */
  canRun: (script: Script) => boolean;
}

export async function lintPolicies(engine: Engine, policies: readonly LoadedDefinition[]): Promise<Lint> {
  const findings: CheckFinding[] = [];
  /** A script that does not compile has no outline. */
  const outlines = new Map<string, ScriptOutline | undefined>();
  const withoutEntry = new Set<string>();
  const brokenRules = new Set<CelRule>();
  const getOutline = (script: Script): ScriptOutline | undefined => outlines.get(toScriptKey(script));
  const listWritten = (scripts: readonly Script[]): string[] =>
    scripts.flatMap((script) => getOutline(script)?.globalsWritten ?? []);

  async function lintScripts({ definition, openLibs }: LoadedDefinition): Promise<void> {
    const uses = [...new Map(listScriptUses(definition).map((use) => [toScriptKey(use.script), use])).values()];
    const scripts = uses.map(({ script }) => script);
    const modules = listModules(definition.spec);
    for (const script of [...scripts, ...modules]) {
      if (outlines.has(toScriptKey(script))) continue;
      const outline = await engine.outline(script).catch((error) => void findings.push(toSyntaxFinding(error)));
      outlines.set(toScriptKey(script), outline);
    }
    // A module has the same globals as the script that requires it, and each sees those that the other sets.
    const givenToModules = [...uses.flatMap((use) => [use.input, ...use.extraGlobals]), ...listWritten(scripts)];
    const moduleUses = modules.map(
      (script): ScriptUse => ({ script, input: uses[0]?.input ?? 'obj', types: [], extraGlobals: givenToModules }),
    );
    for (const use of [...uses, ...moduleUses]) {
      const own = getOutline(use.script);
      if (!own) continue;
      const outline = { ...own, globalsWritten: [...own.globalsWritten, ...listWritten(modules)] };
      // Nobody can tell which globals a module that does not compile would set.
      const found = modules.every(getOutline) ? checkGlobals(use, outline) : [];
      if (found.some(({ rule, severity }) => rule === 'missing-evaluate' && severity === 'error')) {
        withoutEntry.add(toScriptKey(use.script));
      }
      const moduleNames = Object.keys(definition.spec.modules ?? {});
      findings.push(...found, ...checkLibraryUse(use.script, outline, moduleNames, openLibs));
    }
  }

  async function compileRule(rule: CelRule): Promise<void> {
    try {
      await engine.check({ resourceSelectors: [{ group: '', kind: '', evaluateCEL: [rule] }] });
    } catch (error) {
      findings.push(toSyntaxFinding(error));
      brokenRules.add(rule);
    }
  }

  for (const policy of policies) {
    await lintScripts(policy);
    await Promise.all(listCelRules(policy.definition.spec).map(compileRule));
  }
  // A policy may have been read only for its tests, and the engine then reports what is wrong with it.
  const compiles = (script: Script): boolean => !outlines.has(toScriptKey(script)) || getOutline(script) !== undefined;
  return {
    findings,
    scripts: outlines.size,
    compiles: (code) => ('rule' in code ? !brokenRules.has(code) : compiles(code)),
    canRun: (script) => compiles(script) && !withoutEntry.has(toScriptKey(script)),
  };
}
