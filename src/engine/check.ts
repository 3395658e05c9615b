import type { Limits } from '../model/limits.ts';
import type { Script } from '../model/origin.ts';
import { listCelRules, listScripts, type SelectionSpec } from '../model/selection.ts';
import type { Pool } from '../sandbox/pool.ts';
import { breachFault, type Code } from './faults.ts';
import { recent } from './recent.ts';
import { ask } from './run.ts';
import type { CheckTask, Fault } from './tasks.ts';

/** The first script or rule of a spec that cannot be run at all, whatever objects there are. */
export type Checker = (
  spec: SelectionSpec,
  more?: readonly Script[],
) => Promise<{ fault: Fault; code: Code } | undefined>;

/** Remembers verdicts, so that a policy for a whole fleet is checked once. */
export function createChecker(pool: Pool, limits: Limits): Checker {
  const verdicts = { Lua: recent<Promise<Fault | undefined>>(), CEL: recent<Promise<Fault | undefined>>() };
  const { signal } = new AbortController();

  const compile = async (language: CheckTask['language'], text: string): Promise<Fault | undefined> => {
    try {
      const ending = await ask({ pool, signal }, { type: 'check', limits, language, text });
      return 'breach' in ending ? breachFault(ending.breach, limits, 'aggregateTimeMs') : ending.reply.fault;
    } catch (error) {
      verdicts[language].forget(text);
      throw error;
    }
  };

  const faultIn = async (code: Code): Promise<Fault | undefined> => {
    const [language, text] = 'rule' in code ? (['CEL', code.rule] as const) : (['Lua', code.lua] as const);
    const bytes = Buffer.byteLength(text);
    if (bytes <= limits.scriptBytes) return verdicts[language].get(text, () => compile(language, text));
    const message = `the script is ${bytes} bytes, and the limit is ${limits.scriptBytes} (--script-bytes)`;
    return { reason: 'LimitExceeded', message };
  };

  return async (spec, more = []) => {
    for (const code of [...listScripts(spec), ...listCelRules(spec), ...more]) {
      const fault = await faultIn(code);
      if (fault) return { fault, code };
    }
    return undefined;
  };
}
