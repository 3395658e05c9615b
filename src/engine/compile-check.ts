import type { Limits } from '../model/limits.ts';
import type { Script } from '../model/origin.ts';
import { listCelRules, listModules, listScripts, type SelectionSpec } from '../model/selection.ts';
import type { SandboxPool } from '../sandbox/pool.ts';
import { type ScriptOrRule, toBreachFault } from './faults.ts';
import { runInSandbox } from './sandbox-call.ts';
import { createScriptCache } from './script-cache.ts';
import type { CheckTask, ScriptFault } from './tasks.ts';

/** Returns the first script or rule that is too long or does not compile, among those of `spec` and then `more`. */
export type CompileCheck = (
  spec: SelectionSpec,
  more?: readonly Script[],
) => Promise<{ fault: ScriptFault; code: ScriptOrRule } | undefined>;

/** The check remembers what it found, so that a policy for a whole fleet is compiled once. */
export function createCompileCheck(pool: SandboxPool, limits: Limits): CompileCheck {
  const { signal } = new AbortController();
  const caches = {
    Lua: createScriptCache((text) => compile('Lua', text)),
    CEL: createScriptCache((text) => compile('CEL', text)),
  };

  async function compile(language: CheckTask['language'], text: string): Promise<ScriptFault | undefined> {
    try {
      const ending = await runInSandbox({ pool, signal }, { type: 'check', limits, language, text });
      return 'breach' in ending ? toBreachFault(ending.breach, limits, 'aggregateTimeMs') : ending.reply.fault;
    } catch (error) {
      // A lost sandbox process says nothing about the script, so the next check tries again.
      caches[language].delete(text);
      throw error;
    }
  }

  async function findFault(code: ScriptOrRule): Promise<ScriptFault | undefined> {
    const [language, text] = 'rule' in code ? (['CEL', code.rule] as const) : (['Lua', code.lua] as const);
    const bytes = Buffer.byteLength(text);
    if (bytes <= limits.scriptBytes) return caches[language].memo(text);
    const message = `the script is ${bytes} bytes, and the limit is ${limits.scriptBytes} (--script-bytes)`;
    return { reason: 'LimitExceeded', message };
  }

  return async (spec, more = []) => {
    for (const code of [...listScripts(spec), ...listModules(spec), ...listCelRules(spec), ...more]) {
      const fault = await findFault(code);
      if (fault) return { fault, code };
    }
    return undefined;
  };
}
