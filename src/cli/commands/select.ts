import { mapConcurrently } from '../../async/concurrency.ts';
import { Engine } from '../../engine/engine.ts';
import { openFiles } from '../../files/source.ts';
import { parseClusterId } from '../../model/cluster.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { groupBy } from '../../model/groups.ts';
import type { Outcome, Result } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import { buildResult, toResultIdentity } from '../../model/status.ts';
import { describeTypes } from '../../model/type-match.ts';
import type { Explanation } from '../../tester/explain/explanation.ts';
import type { ExplainTarget } from '../../tester/explain/lookup.ts';
import { requireLocalRun, runLocally } from '../../tester/local-run.ts';
import { type Flags, limitsOf, type Run } from '../flags.ts';
import { detailLines, report, shortName, titleOf } from '../output/results.ts';
import { notePrinted, progress, warn } from '../output/terminal.ts';
import { readPolicies, refuseSharedStdin } from '../policies.ts';

/** The cluster name in a result from `--from`. */
const FILES = 'files';
const CLUSTERS_AT_ONCE = 16;

type Evaluate<T> = (cluster: string, definitions: Definition[], source: Source) => Promise<T[]>;

function evaluator(engine: Engine, now = new Date()): Evaluate<Result> {
  let objects = 0;
  return async (cluster, definitions, source) => {
    const names = definitions.map(shortName);
    const outcomes = await runLocally(engine, definitions, source, {
      now,
      onProgress(count) {
        objects += count;
        progress(`${objects} objects read`);
      },
      onPrint: (index, text) => notePrinted(names[index] ?? '', text),
    });
    return definitions.map((it, index) =>
      buildResult(toResultIdentity(it, parseClusterId(cluster)), outcomes[index] as Outcome),
    );
  };
}

function explainer(engine: Engine, target: ExplainTarget, now = new Date()): Evaluate<Explanation> {
  return async (cluster, definitions, source) => {
    const { explain } = await import('../../tester/explain/explanation.ts');
    return mapConcurrently(definitions, 1, (definition) => {
      const onPrint = (text: string): void => notePrinted(shortName(definition), text);
      return explain({ engine, definition, source, target, now, onPrint }, parseClusterId(cluster));
    });
  };
}

async function selectLive<T>(definitions: Definition[], flags: Flags, evaluate: Evaluate<T>): Promise<T[]> {
  const { openClusters } = await import('../clusters.ts');
  const clusters = openClusters(flags);
  try {
    const { current } = await clusters.contexts();
    const targets = definitions.flatMap((definition) => {
      const named = flags.cluster ?? (definition.clusters?.length ? definition.clusters : undefined);
      if (!named && !current)
        throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster or --from');
      if (!named && definition.clusterSelector)
        warn(`${shortName(definition)}: select has no registry for clusterSelector, and uses ${current}`);
      return [...new Set(named ?? [current ?? ''])].map((cluster) => ({ definition, cluster }));
    });
    const results = new Map<(typeof targets)[number], T | undefined>();
    const runs = groupBy(targets, ({ definition, cluster }) => `${cluster}\0${definition.impersonate ?? ''}`);
    await mapConcurrently([...runs.values()], CLUSTERS_AT_ONCE, async (run) => {
      const [{ cluster, definition }] = run;
      progress(`Reading ${cluster}`);
      const source = clusters.connect(parseClusterId(cluster), definition.impersonate);
      const found = await evaluate(
        cluster,
        run.map((target) => target.definition),
        source,
      );
      for (const [index, target] of run.entries()) results.set(target, found[index]);
    });
    return targets.flatMap((target) => results.get(target) ?? []);
  } finally {
    clusters.close();
  }
}

async function select<T>(definitions: Definition[], flags: Flags, evaluate: Evaluate<T>): Promise<T[]> {
  if (!flags.from) return selectLive(definitions, flags, evaluate);
  const { exclude, allowEmpty, kubernetesVersion: serverVersion } = flags;
  const source = await openFiles(flags.from, { exclude, allowEmpty, serverVersion });
  const absent = source.findAbsentTypes(definitions.map(({ spec }) => spec));
  if (absent.length > 0) warn(`the files hold no ${describeTypes(absent)}`);
  return evaluate(FILES, definitions, source);
}

/** Policies that read the same files share most of their warnings, so each goes to stderr once, and not into the table. */
function reportResults(results: readonly Result[], flags: Flags): number {
  const warned = results.flatMap((result) => (result.warnings ?? []).map((warning) => ({ result, warning })));
  for (const [warning, some] of groupBy(warned, (it) => it.warning)) {
    if (flags.from) warn(warning);
    else for (const { result } of some) warn(`${titleOf(result)}: ${warning}`);
  }
  return report(results, flags, (all) => detailLines(all.map((result) => ({ ...result, warnings: undefined }))));
}

export const run: Run = async (files, flags) => {
  if (!flags.from && (flags.exclude || flags.allowEmpty)) {
    throw new MoonsieveError(
      'Invalid',
      `--${flags.exclude ? 'exclude' : 'allow-empty'} is about files, and needs --from`,
    );
  }
  refuseSharedStdin(files, flags);
  const engine = new Engine({ limits: limitsOf(flags) });
  try {
    engine.warm();
    const definitions = (await readPolicies(files, flags)).map(requireLocalRun);
    if (!flags.explain) return reportResults(await select(definitions, flags, evaluator(engine, flags.now)), flags);
    const { reportExplanations } = await import('../output/explanations.ts');
    return reportExplanations(await select(definitions, flags, explainer(engine, flags.explain, flags.now)), flags);
  } finally {
    await engine.close();
  }
};
