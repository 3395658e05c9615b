import { parseClusterId } from '../../model/cluster.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import type { Outcome } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import type { JobContext } from './context.ts';

const SLOW_MS = 1000;

/** The same source, calling `onSlow` whenever it takes long over one request. */
function timed(source: Source, onSlow: () => void): Source {
  async function watched<T>(request: Promise<T>): Promise<T> {
    const timer = setTimeout(onSlow, SLOW_MS);
    try {
      return await request;
    } finally {
      clearTimeout(timer);
    }
  }
  return {
    serverVersion: (signal) => watched(source.serverVersion(signal)),
    list: (query, signal) => ({
      [Symbol.asyncIterator]: () => {
        const pages = source.list(query, signal)[Symbol.asyncIterator]();
        return { next: () => watched(pages.next()), return: pages.return?.bind(pages) };
      },
    }),
  };
}

/** Runs definitions on a source, sharing their lists. The outcomes are in their order. */
export function evaluate(
  context: JobContext,
  cluster: string,
  runs: readonly { definition: Definition }[],
  source: Source,
  keepListed = false,
): Promise<Outcome[]> {
  const ids = runs.map(({ definition }) => definitionId(definition));
  return context.engine.select(
    runs.map(({ definition }) => definition.spec),
    source,
    {
      signal: context.signal,
      keepListed,
      onProgress: context.onObjects,
      onPrint: (index, text) => context.onPrint(ids[index] ?? '', cluster, text),
    },
  );
}

/** Gives `run` the source once this worker has room for it. */
export async function runInSlot<T>(
  context: JobContext,
  source: Source,
  run: (source: Source) => Promise<T>,
): Promise<T> {
  const { onSlow, onDone } = await context.acquireSlot();
  try {
    return await run(timed(source, onSlow));
  } finally {
    onDone?.();
  }
}

/** Runs definitions of one identity on the cluster itself. */
export function evaluateOn(
  context: JobContext,
  cluster: string,
  runs: readonly { definition: Definition }[],
): Promise<Outcome[]> {
  const api = context.clusters.connect(parseClusterId(cluster), runs[0]?.definition.impersonate);
  return runInSlot(context, api, (source) => evaluate(context, cluster, runs, source));
}
