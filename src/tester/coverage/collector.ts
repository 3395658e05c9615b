import { relative, resolve } from 'node:path';
import type { Engine } from '../../engine/engine.ts';
import type { Tracing } from '../../engine/traces.ts';
import { resolvePolicyPath } from '../../files/bundled.ts';
import { isFolder } from '../../files/folders.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { compareText } from '../../model/json.ts';
import { placeInScript, type Script } from '../../model/origin.ts';
import { listScripts } from '../../model/selection.ts';
import { definitionsIn, policyFilesUnder, scriptKey } from '../inventory.ts';
import { isTestFile } from '../layouts/test-file.ts';
import { canRunLocally } from '../local-run.ts';
import { type Coverage, summarise } from './summary.ts';

export interface Collector {
  /** For one run of a case. */
  tracing(definition: Definition): Tracing;
  /** Takes in the policies at `paths` and the rest of each tested file, so that what no case ran counts as missed. */
  finish(engine: Engine, paths: readonly string[], warn: (message: string) => void): Promise<Coverage>;
}

/** Without an outline, every line with something other than a comment on it counts. */
function writtenLines({ lua }: Script): number[] {
  return lua.split('\n').flatMap((text, index) => (/^\s*(?:--|$)/.test(text) ? [] : index + 1));
}

async function linesOf(engine: Engine, script: Script, warn: (message: string) => void): Promise<number[]> {
  try {
    return (await engine.outline(script)).lines;
  } catch (error) {
    if (!(error instanceof MoonsieveError)) throw error;
    warn(`counted as missed: ${error.message}`);
    return writtenLines(script);
  }
}

export function createCollector(): Collector {
  const scripts = new Map<string, { script: Script; hits: Map<number, number> }>();
  const hitsOf = (script: Script): Map<number, number> => {
    const entry = scripts.get(scriptKey(script)) ?? { script, hits: new Map<number, number>() };
    scripts.set(scriptKey(script), entry);
    return entry.hits;
  };
  const include = ({ spec }: Definition): void => {
    for (const script of listScripts(spec)) hitsOf(script);
  };

  const includeUntested = async (paths: readonly string[], warn: (message: string) => void): Promise<void> => {
    const tested = [...scripts.values()].flatMap(({ script }) => script.place?.file ?? []);
    const given = paths.flatMap((path) => (isFolder(path) ? policyFilesUnder(path) : resolvePolicyPath(path)));
    const files = new Map([...tested, ...given].map((file) => [resolve(file), file]));
    for (const file of files.values()) {
      try {
        if (isTestFile(file) || file.endsWith('_test.yaml')) continue;
        for (const { definition } of await definitionsIn(file)) if (canRunLocally(definition)) include(definition);
      } catch (error) {
        if (!(error instanceof MoonsieveError)) throw error;
        warn(`left out of coverage: ${error.message}`);
      }
    }
  };

  return {
    tracing(definition) {
      include(definition);
      return {
        onTrace({ script, lines }) {
          const hits = hitsOf(script);
          for (const [line, count] of lines) hits.set(line, (hits.get(line) ?? 0) + count);
        },
      };
    },
    async finish(engine, paths, warn) {
      await includeUntested(paths, warn);
      const files = new Map<string, Map<number, number>>();
      for (const { script, hits } of scripts.values()) {
        for (const own of await linesOf(engine, script, warn)) {
          const { file, line = own } = placeInScript(script, own);
          const name = relative('.', file).startsWith('..') ? resolve(file) : relative('.', file);
          const lines = files.get(name) ?? new Map<number, number>();
          files.set(name, lines);
          // A quoted script is all on one line of its file, which is covered only if all of the script is.
          lines.set(line, Math.min(lines.get(line) ?? Number.POSITIVE_INFINITY, hits.get(own) ?? 0));
        }
      }
      return summarise([...files].sort(([a], [b]) => compareText(a, b)));
    },
  };
}
