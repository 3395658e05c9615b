import { relative, resolve } from 'node:path';
import { canRunLocally } from '../../engine/action-preview.ts';
import type { Engine } from '../../engine/engine.ts';
import type { TraceOptions } from '../../engine/traces.ts';
import { expandPacks, findBundledPath, resolvePolicyPath } from '../../files/bundled-policies.ts';
import { isFolder } from '../../files/folders.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { compareText } from '../../model/json.ts';
import { locateScriptLine, resolveScriptLine, type Script } from '../../model/origin.ts';
import { listModules, listScripts } from '../../model/selection.ts';
import { isTestFile } from '../layouts/test-file.ts';
import { findPolicyFiles, readPolicyFile, toScriptKey } from '../policy-files.ts';
import { type Coverage, summarizeCoverage } from './summary.ts';

// Counts how often the tests run each line of the policies' Lua, for `moonsieve test --coverage`.

export interface CoverageCollector {
  /** Returns the trace option for one run of a policy, which adds the lines that run to the counts. */
  traceRun(definition: Definition): TraceOptions;
  /**
   * Returns the coverage. It first adds the policies at `paths` and the other definitions in each tested file, so that
   * a script that no case ran counts as missed.
   */
  finish(engine: Engine, paths: readonly string[], warn: (message: string) => void): Promise<Coverage>;
}

/** Lists the lines that are neither blank nor a comment. They are used for a script that the engine cannot analyse. */
function listNonBlankLines({ lua }: Script): number[] {
  return lua.split('\n').flatMap((text, index) => (/^\s*(?:--|$)/.test(text) ? [] : index + 1));
}

async function listExecutableLines(engine: Engine, script: Script, warn: (message: string) => void): Promise<number[]> {
  try {
    return (await engine.outline(script)).lines;
  } catch (error) {
    if (!(error instanceof MoonsieveError)) throw error;
    warn(`counted as missed: ${error.message}`);
    return listNonBlankLines(script);
  }
}

const isModule = ({ field }: Script): boolean => field.startsWith('spec.modules.');

const isLibraryModule = ({ place }: Script): boolean => place?.file.startsWith(findBundledPath('lib')) ?? false;

/** Many bundled policies share moonsieve's own modules, so those count only when all the bundled policies are tested. */
const testsLibrary = (paths: readonly string[]): boolean =>
  paths.some((path) => [findBundledPath(), findBundledPath('policies')].includes(resolve(path)));

export function createCoverageCollector(luaPath?: readonly string[]): CoverageCollector {
  const scripts = new Map<string, { script: Script; hits: Map<number, number> }>();
  const getOrCreateHits = (script: Script): Map<number, number> => {
    const entry = scripts.get(toScriptKey(script)) ?? { script, hits: new Map<number, number>() };
    scripts.set(toScriptKey(script), entry);
    return entry.hits;
  };
  const include = ({ spec }: Definition): void => {
    for (const script of [...listScripts(spec), ...listModules(spec)]) getOrCreateHits(script);
  };

  const includeUntested = async (paths: readonly string[], warn: (message: string) => void): Promise<void> => {
    const tested = [...scripts.values()].flatMap(({ script }) => (isModule(script) ? [] : (script.place?.file ?? [])));
    const given = expandPacks(paths).flatMap((path) =>
      isFolder(path) ? findPolicyFiles(path) : resolvePolicyPath(path),
    );
    const files = new Map([...tested, ...given].map((file) => [resolve(file), file]));
    for (const file of files.values()) {
      try {
        if (isTestFile(file) || file.endsWith('_test.yaml')) continue;
        for (const { definition } of await readPolicyFile(file, { luaPath }, given))
          if (canRunLocally(definition)) include(definition);
      } catch (error) {
        if (!(error instanceof MoonsieveError)) throw error;
        warn(`left out of coverage: ${error.message}`);
      }
    }
  };

  return {
    traceRun(definition) {
      include(definition);
      return {
        onTrace({ script, lines }) {
          for (const [runLine, count] of lines) {
            const { script: holder, line } = resolveScriptLine(script, runLine);
            const hits = getOrCreateHits(holder);
            hits.set(line, (hits.get(line) ?? 0) + count);
          }
        },
      };
    },
    async finish(engine, paths, warn) {
      await includeUntested(paths, warn);
      const files = new Map<string, Map<number, number>>();
      for (const { script, hits } of scripts.values()) {
        if (isLibraryModule(script) && !testsLibrary(paths)) continue;
        for (const scriptLine of await listExecutableLines(engine, script, warn)) {
          const { file, line = scriptLine } = locateScriptLine(script, scriptLine);
          const name = relative('.', file).startsWith('..') ? resolve(file) : relative('.', file);
          const lines = files.get(name) ?? new Map<number, number>();
          files.set(name, lines);
          // A script in a quoted string is on one line of its file. That line is covered only if the whole script is.
          lines.set(line, Math.min(lines.get(line) ?? Number.POSITIVE_INFINITY, hits.get(scriptLine) ?? 0));
        }
      }
      return summarizeCoverage([...files].sort(([a], [b]) => compareText(a, b)));
    },
  };
}
