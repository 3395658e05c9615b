import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { openPageItems } from '../page-items.ts';
import {
  createEmptyFindings,
  type PageReply,
  type PageTask,
  type PrintedLine,
  type SelectorReply,
  SLOW_PAGE_MS,
} from '../tasks.ts';
import { LookupCache } from './lookups.ts';
import { createItemJudge, type ItemJudge, type PageItem } from './page-item.ts';
import { startStopwatch } from './timing.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It applies selectors to one page of a list, for one slice of time. Each object goes to
// all the selectors before the next is parsed, so they share the work of reading it, and it is freed while that is cheap.

/** After this long the rest of a page goes back to the queue, behind other callers. */
const SLICE_MS = 200;

/** A slice also ends when its messages and objects are this large, so that the engine can stop a selection that is over its limit. */
const SLICE_BYTES = 4 * MB;

/** One selector's way through the page. */
interface SelectorRun extends SelectorReply {
  index: number;
  judge?: ItemJudge;
  hasStopped?: boolean;
}

/** Gives each item to the selectors that have come as far as it, until they have done them all or the slice is used up. */
export async function performPage(
  task: PageTask,
  json: Buffer,
  sandbox: Sandbox<PrintedLine>,
  recorder?: TraceRecorder,
): Promise<PageReply> {
  const { selectors, firstItems } = task;
  const items = openPageItems({ ...task.page, json });
  const hasRules = selectors.some(({ selector }) => selector.evaluateCEL);
  const compileRule = hasRules ? (await import('./cel.ts')).compileRule : undefined;
  const slice = { task, items, sandbox, recorder, compileRule, lookupCache: new LookupCache(sandbox) };
  const runs = firstItems.map(
    (nextItem, index): SelectorRun => ({ index, nextItem, findings: createEmptyFindings(), spentMs: 0 }),
  );
  // A selector that turns out slow stops, so that the engine can let the others go on without it.
  const allowedMs = task.isSlow || selectors.length === 1 ? SLICE_MS : SLOW_PAGE_MS;
  const stopwatch = startStopwatch();
  const sliceEnd = performance.now() + SLICE_MS;
  let [replyBytes, isUsedUp] = [0, false];

  function judgeItem(item: PageItem, run: SelectorRun): void {
    run.judge ??= createItemJudge(slice, run.index, run.findings);
    const started = performance.now();
    const bytes = run.judge(item);
    const ended = performance.now();
    run.spentMs += ended - started;
    if (bytes === 'interrupted') run.interrupted = true;
    else replyBytes += bytes;
    // A breached limit ends its selection, so the selector's other objects are not worth judging.
    const isOverLimit = run.findings.faults.at(-1)?.fault.reason === 'LimitExceeded';
    if (!run.interrupted) run.nextItem++;
    run.hasStopped = run.interrupted || isOverLimit || run.spentMs > allowedMs;
    isUsedUp = ended > sliceEnd || replyBytes > SLICE_BYTES;
  }

  for (let at = Math.min(...firstItems); at < items.length && !isUsedUp; at++) {
    let item: PageItem | undefined;
    for (const run of runs) {
      if (run.nextItem === at && !run.hasStopped && !isUsedUp)
        judgeItem((item ??= { at, object: items.read(at) }), run);
    }
  }
  // Reading the processor time is a system call, so the slice's share of a core stands for that of each selector.
  const share = stopwatch.readSpentMs() / (stopwatch.readElapsedMs() || 1);
  return {
    items: items.length,
    selectors: runs.map(({ findings, nextItem, interrupted, spentMs }) => ({
      findings,
      nextItem,
      interrupted,
      spentMs: spentMs * share,
    })),
  };
}
