import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { keepPageItems, openPageItems, type PageItems } from '../page-items.ts';
import { createEmptyFindings, type PageReply, type PageTask, type PrintedLine, SLOW_PAGE_MS } from '../tasks.ts';
import { LookupCache } from './lookups.ts';
import { createItemJudge } from './page-item.ts';
import { startStopwatch } from './timing.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It applies selectors to one page of a list, for one slice of time.

/** After this long the rest of a page goes back to the queue, behind other callers. */
const SLICE_MS = 200;

/** A slice also ends when its messages and objects are this large, so that the engine can stop a selection that is over its limit. */
const SLICE_BYTES = 4 * MB;

/** The items of the page whose slice ended last, in case this process is asked to go on with it. */
let unfinished: { pageId: number; items: PageItems } | undefined;

function openItems({ page, selectors }: PageTask, json: Buffer): PageItems {
  const items = openPageItems({ ...page, json });
  return selectors.length > 1 ? keepPageItems(items) : items;
}

/** Runs each selector over the items in turn, until it has done them all or its slice is used up. */
export async function performPage(
  task: PageTask,
  json: Buffer,
  sandbox: Sandbox<PrintedLine>,
  recorder?: TraceRecorder,
): Promise<PageReply> {
  const { pageId, selectors } = task;
  const items = unfinished?.pageId === pageId ? unfinished.items : openItems(task, json);
  unfinished = undefined;
  const hasRules = selectors.some(({ selector }) => selector.evaluateCEL);
  const compileRule = hasRules ? (await import('./cel.ts')).compileRule : undefined;
  const reply: PageReply = { items: items.length, findings: [], spentMs: [] };
  const lookupCache = new LookupCache(sandbox);
  const stopwatch = startStopwatch();
  const elapsedMs: number[] = [];
  const sliceEnd = performance.now() + SLICE_MS;
  let replyBytes = 0;

  for (let index = 0; index < selectors.length && reply.nextItem === undefined; index++) {
    const findings = createEmptyFindings();
    const judgeItem = createItemJudge({ task, items, sandbox, recorder, compileRule, lookupCache }, index, findings);
    const started = performance.now();
    // A selector that turns out slow ends the slice, so that the engine can let the others go on without it.
    const end = task.isSlow || selectors.length === 1 ? sliceEnd : Math.min(sliceEnd, started + SLOW_PAGE_MS);
    reply.findings.push(findings);
    for (let at = index === 0 ? task.firstItem : 0; at < items.length && reply.nextItem === undefined; at++) {
      const bytes = judgeItem(at);
      if (bytes === 'interrupted') {
        Object.assign(reply, { nextItem: at, interrupted: true });
        break;
      }
      replyBytes += bytes;
      // A breached limit ends its selection, so the selector's other objects are not worth judging.
      const isOverLimit = findings.faults.at(-1)?.fault.reason === 'LimitExceeded';
      if (isOverLimit || replyBytes > SLICE_BYTES || performance.now() > end) reply.nextItem = at + 1;
    }
    elapsedMs.push(performance.now() - started);
  }
  if (reply.nextItem !== undefined) unfinished = { pageId, items };
  // Reading the processor time is a system call, so the slice's share of a core stands for that of each selector.
  const share = stopwatch.readSpentMs() / (stopwatch.readElapsedMs() || 1);
  return { ...reply, spentMs: elapsedMs.map((ms) => ms * share) };
}
