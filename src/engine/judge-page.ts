import { toFailure } from '../model/build-result.ts';
import { groupBy } from '../model/group-by.ts';
import type { Script } from '../model/origin.ts';
import { toManifestRef } from '../model/result.ts';
import type { ListPage } from '../model/source.ts';
import type { LimitBreach } from '../sandbox/protocol.ts';
import { OutdatedTaskError } from '../sandbox/task-queue.ts';
import { findFaultyCode, toBreachFault, toRunFailure } from './faults.ts';
import { createLookupAnswerer } from './lookups/answers.ts';
import { parsePageItems } from './page-items.ts';
import { type EngineCall, reportSlow, runInSandbox, type TaskEnding } from './sandbox-call.ts';
import {
  addFindings,
  failScan,
  findAggregateScript,
  needsPage,
  printLine,
  type SelectorScan,
  selectsMatches,
} from './selection-state.ts';
import type { ScriptCost } from './slow-scripts.ts';
import { joinCode, type PageSelector, type PageTask, type SelectorFindings, SLOW_PAGE_MS } from './tasks.ts';
import { toTraceRequest } from './traces.ts';

// Has the sandbox run every selector that shares a list over one of its pages. The selectors go together, so that the page
// is sent and parsed once. One whose script turns out slow leaves the others, and goes on by itself.

/** A slice of time first sets up each of its selectors, so it must have few enough to get on with the objects. */
const SELECTORS_PER_TASK = 100;

export interface PageListener {
  /** The scan has finished the page, or does not need it. It is not called for a scan whose findings were discarded. */
  onJudged(scan: SelectorScan): void;
  /** This is called before each slice of a slow script. */
  onSlow?(): void;
}

/** How far one scan has come on the page. */
interface PageProgress {
  scan: SelectorScan;
  /** These were the scan's findings when the page arrived. If it has others now, it has begun its list again. */
  findings: SelectorFindings;
  nextItem: number;
  spentMs: number;
  isDone?: boolean;
}

interface PageRun {
  page: ListPage;
  pageNumber: number;
  call: EngineCall;
  listener: PageListener;
  unfinishedScans: number;
  items: number;
  /** Each of these takes the scans of one slow script through the page. */
  slowRuns: Promise<void>[];
  releaseBytes?: () => void;
}

function toPageSelector({ selector, cost, selection }: SelectorScan): PageSelector {
  const { spec, namesListed, printRoom, cluster, isTracked } = selection;
  return {
    selector,
    upstream: spec.upstream,
    collectsResources: Boolean(spec.collectResources) && selectsMatches(spec),
    feedsAggregate: Boolean(findAggregateScript(spec)),
    selectsMatches: selectsMatches(spec),
    namesListed,
    namespaces: spec.namespaces,
    exceptions: spec.exceptions,
    lookups: Object.keys(spec.lookups ?? {}),
    cluster,
    keeps: isTracked && spec.lookups ? (findAggregateScript(spec) ? 'all' : 'dependents') : undefined,
    printRoom,
    onTrial: cost !== undefined && cost.isSlow === undefined,
  };
}

function isNeeded({ call, pageNumber }: PageRun, { scan, findings, isDone }: PageProgress): boolean {
  return !isDone && !call.signal.aborted && findings === scan.findings && needsPage(scan, pageNumber);
}

function acceptFindings({ call, pageNumber }: PageRun, scan: SelectorScan, findings: SelectorFindings): void {
  // Only a script's own error can be blamed on one object and skipped. Any other fault ends the selection.
  const fatal = findings.faults.find(({ fault }) => fault.reason !== 'LuaError' && fault.reason !== 'CelError');
  if (!fatal) return addFindings(scan, findings, call.limits);
  const { fault, object } = fatal;
  failScan(scan, pageNumber, toRunFailure(fault, findFaultyCode(scan.selector, fault), object));
}

function failOnBreach({ call, page, pageNumber }: PageRun, scan: SelectorScan, breach: LimitBreach): void {
  const [, item] = breach.mark;
  const object = parsePageItems(page)[item];
  const fault = toBreachFault(breach, call.limits, object ? 'objectTimeMs' : 'aggregateTimeMs');
  const ref = object && toManifestRef(object, page.sources?.[item]);
  failScan(scan, pageNumber, toRunFailure(fault, findFaultyCode(scan.selector, fault), ref));
}

/** Notes the time that each script of a slice took, and whether that makes it slow. */
function recordCosts({ call }: PageRun, slice: readonly PageProgress[], ending: TaskEnding<PageTask>): void {
  if ('breach' in ending) {
    const cost = slice[ending.breach.mark[0]]?.scan.cost;
    cost?.addTime(call.limits.objectTimeMs);
    if (cost) cost.isSlow = true;
    return;
  }
  if ('fault' in ending.reply) return;
  const { items, selectors } = ending.reply;
  for (const [index, { spentMs, findings, nextItem, interrupted }] of selectors.entries()) {
    const progress = slice[index] as PageProgress;
    const { cost } = progress.scan;
    if (!cost) continue;
    cost.addTime(spentMs);
    progress.spentMs += spentMs;
    if (progress.spentMs >= SLOW_PAGE_MS || interrupted) cost.isSlow = true;
    // A page that gave the script no object says nothing about it.
    else if (nextItem === items && findings.listed > 0) cost.isSlow = false;
  }
}

/** After a breach, only the script that caused it fails, and the others repeat the slice. */
function applyEnding(run: PageRun, slice: readonly PageProgress[], ending: TaskEnding<PageTask>): void {
  const getScan = (index: number): SelectorScan => (slice[index] as PageProgress).scan;
  const isCurrent = (index: number): boolean => slice[index]?.findings === getScan(index).findings;
  for (const { from, text } of ending.notes) {
    // After a breach the other scans run again, and would print twice.
    if ('reply' in ending || from === ending.breach.mark[0]) printLine(getScan(from).selection, text);
  }
  if ('breach' in ending) {
    const [index] = ending.breach.mark;
    if (isCurrent(index)) failOnBreach(run, getScan(index), ending.breach);
    return;
  }
  if ('fault' in ending.reply) {
    const { reason, message } = ending.reply.fault;
    for (const { scan } of slice) failScan(scan, run.pageNumber, { reason, message });
    return;
  }
  const { items, selectors, traces = [] } = ending.reply;
  for (const { from, in: role, ...trace } of traces) {
    const { evaluate, health } = getScan(from).selector;
    run.call.trace?.onTrace({ ...trace, script: (role ? health?.script : evaluate) as Script });
  }
  for (const [index, { findings, nextItem }] of selectors.entries()) {
    const progress = slice[index] as PageProgress;
    if (isCurrent(index)) acceptFindings(run, progress.scan, findings);
    progress.nextItem = nextItem;
    progress.isDone = nextItem === items;
  }
  run.items = items;
}

/** Runs one slice of time. */
async function runSlice(run: PageRun, slice: PageProgress[], slicesUsed: number, slow?: ScriptCost): Promise<void> {
  const { call } = run;
  const { json, ...page } = run.page;
  const task: PageTask = {
    type: 'page',
    limits: call.limits,
    now: call.now,
    page,
    trace: toTraceRequest(call.trace),
    selectors: slice.map(({ scan }) => toPageSelector(scan)),
    firstItems: slice.map(({ nextItem }) => nextItem),
    isSlow: slow !== undefined,
  };
  try {
    const ending = await runInSandbox(call, task, {
      slicesUsed,
      slow,
      attachment: json,
      answer: createLookupAnswerer(slice.map(({ scan }) => scan.selection)),
      isOutdated: () => slice.some((it) => !isNeeded(run, it) || (!slow && it.scan.cost?.isSlow)),
      onEnding: (ended) => recordCosts(run, slice, ended),
    });
    if (!call.signal.aborted) applyEnding(run, slice, ending);
  } catch (error) {
    if (error instanceof OutdatedTaskError) return;
    for (const { scan } of slice) failScan(scan, run.pageNumber, toFailure(error));
  }
}

function finishScan(run: PageRun, { scan, findings }: PageProgress): void {
  try {
    if (--run.unfinishedScans === 0 && !run.call.signal.aborted) run.call.onProgress?.(run.items);
  } catch (error) {
    failScan(scan, run.pageNumber, toFailure(error));
  }
  if (findings === scan.findings) run.listener.onJudged(scan);
}

/** Takes scans through the page together. They all have the script `slow`, or else none is known to have a slow one. */
async function runTogether(run: PageRun, scans: PageProgress[], slow?: ScriptCost): Promise<void> {
  let remaining = scans;
  for (let slicesUsed = 0; ; slicesUsed++) {
    const needing: PageProgress[] = [];
    for (const progress of remaining) {
      if (isNeeded(run, progress)) needing.push(progress);
      else finishScan(run, progress);
    }
    const byScript = groupBy(needing, ({ scan: { cost } }) => (!slow && cost?.isSlow ? cost : undefined));
    for (const [cost, own] of byScript) if (cost) run.slowRuns.push(runTogether(run, own, cost));
    remaining = byScript.get(undefined) ?? [];
    if (remaining.length === 0) return;
    if (slow) {
      run.releaseBytes ??= run.call.slowScripts.reserve(run.page.json.byteLength);
      reportSlow(run.call);
      run.listener.onSlow?.();
    }
    await runSlice(run, remaining.slice(0, SELECTORS_PER_TASK), slicesUsed, slow);
  }
}

/** Runs the scans' selectors over a page, and adds their findings to the scans. What goes wrong fails their selections. */
export async function judgePage(
  page: ListPage,
  pageNumber: number,
  scans: readonly SelectorScan[],
  call: EngineCall,
  listener: PageListener,
): Promise<void> {
  const run: PageRun = {
    page,
    pageNumber,
    call,
    listener,
    unfinishedScans: scans.length,
    items: 0,
    slowRuns: [],
  };
  const progress = scans.map((scan) => {
    const code = scan.cost ? '' : joinCode(scan.selector);
    if (code) scan.cost = call.slowScripts.getCost(code);
    return { scan, findings: scan.findings, nextItem: 0, spentMs: 0 };
  });
  try {
    await Promise.all(scans.flatMap(({ selection }) => selection.compiled ?? []));
    await runTogether(run, progress);
    await Promise.all(run.slowRuns);
  } finally {
    run.releaseBytes?.();
  }
}
