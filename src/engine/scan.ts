import { toFailure } from '../model/build-result.ts';
import { hasReason } from '../model/errors.ts';
import type { Script } from '../model/origin.ts';
import { toManifestRef } from '../model/result.ts';
import type { ListPage, Source } from '../model/source.ts';
import { describeType } from '../model/type-match.ts';
import type { LimitBreach } from '../sandbox/protocol.ts';
import { findFaultyCode, toBreachFault, toRunFailure } from './faults.ts';
import type { SharedList } from './lists.ts';
import { parsePageItems } from './page-items.ts';
import { type EngineCall, runInSandbox } from './sandbox-call.ts';
import {
  addFindings,
  discardFindings,
  failScan,
  findAggregateScript,
  needsPage,
  printLine,
  type SelectorScan,
  selectsMatches,
} from './selection-state.ts';
import type { PageSelector, PageTask, SelectorFindings } from './tasks.ts';
import { toTraceRequest } from './traces.ts';

// Reads one list page by page, and has a sandbox process run every selector that shares the list over each page.

/** While this many pages are being judged, one more is fetched. */
const PAGES_IN_FLIGHT = 2;

/** The selectors that a slice of time does not reach are sent again, so sending thousands each time would be quadratic. */
const SELECTORS_PER_TASK = 500;

let lastPageId = 0;

function toPageSelector({ selector, selection: { spec, namesListed, printRoom } }: SelectorScan): PageSelector {
  return {
    selector,
    upstream: spec.upstream,
    collectsResources: Boolean(spec.collectResources) && selectsMatches(spec),
    feedsAggregate: Boolean(findAggregateScript(spec)),
    selectsMatches: selectsMatches(spec),
    namesListed,
    printRoom,
  };
}

function acceptFindings(scan: SelectorScan, findings: SelectorFindings, pageNumber: number, call: EngineCall): void {
  // Only a script's own error can be blamed on one object and skipped. Any other fault ends the selection.
  const fatal = findings.faults.find(({ fault }) => fault.reason !== 'LuaError' && fault.reason !== 'CelError');
  if (!fatal) return addFindings(scan, findings, call.limits);
  const { fault, object } = fatal;
  failScan(scan, pageNumber, toRunFailure(fault, findFaultyCode(scan.selector, fault), object));
}

function failOnBreach(
  scan: SelectorScan,
  breach: LimitBreach,
  page: ListPage,
  pageNumber: number,
  call: EngineCall,
): void {
  const [, item] = breach.mark;
  const object = parsePageItems(page)[item];
  const fault = toBreachFault(breach, call.limits, object ? 'objectTimeMs' : 'aggregateTimeMs');
  const ref = object && toManifestRef(object, page.sources?.[item]);
  failScan(scan, pageNumber, toRunFailure(fault, findFaultyCode(scan.selector, fault), ref));
}

/**
 * Runs the scans' selectors over a page, one slice of time after another, and adds their findings to the scans. When a
 * script breaches a limit, its own selection fails, and the others repeat only that slice.
 */
export async function judgePage(
  page: ListPage,
  pageNumber: number,
  sharers: readonly SelectorScan[],
  call: EngineCall,
): Promise<void> {
  const { limits, now } = call;
  const task = { type: 'page', limits, now, pageId: ++lastPageId, page, trace: toTraceRequest(call.trace) } as const;
  let scans = sharers;
  let firstItem = 0;
  let items = 0;
  await Promise.all(sharers.flatMap(({ selection }) => selection.compiled ?? []));
  for (let slices = 0; ; slices++) {
    const needing = scans.filter((scan) => needsPage(scan, pageNumber));
    if (needing[0] !== scans[0]) firstItem = 0;
    scans = needing;
    if (scans.length === 0) return call.onProgress?.(items);

    const getScan = (index: number): SelectorScan => scans[index] as SelectorScan;
    const slice: PageTask = { ...task, selectors: scans.slice(0, SELECTORS_PER_TASK).map(toPageSelector), firstItem };
    const ending = await runInSandbox(call, slice, slices).catch((error: unknown) => ({
      notes: [],
      reply: { fault: toFailure(error) },
    }));
    if (call.signal.aborted) return;
    for (const { from, text } of ending.notes) {
      // After a breach the other scans run again, and would print twice.
      if ('reply' in ending || from === ending.breach.mark[0]) printLine(getScan(from).selection, text);
    }
    if ('breach' in ending) {
      failOnBreach(getScan(ending.breach.mark[0]), ending.breach, page, pageNumber, call);
    } else if ('fault' in ending.reply) {
      const { reason, message } = ending.reply.fault;
      for (const scan of scans) failScan(scan, pageNumber, { reason, message });
    } else {
      const { findings, nextItem, traces = [] } = ending.reply;
      for (const { from, in: role, ...trace } of traces) {
        const { evaluate, health } = getScan(from).selector;
        call.trace?.onTrace({ ...trace, script: (role ? health?.script : evaluate) as Script });
      }
      for (const [index, found] of findings.entries()) acceptFindings(getScan(index), found, pageNumber, call);
      scans = scans.slice(nextItem === undefined ? findings.length : findings.length - 1);
      firstItem = nextItem ?? 0;
      items = ending.reply.items;
    }
  }
}

/** Passes on to a selection what a page says about its list as a whole. */
function applyListNotices({ kind, clusterScoped, warnings = [] }: ListPage, scan: SelectorScan): void {
  const { selection, selector } = scan;
  for (const warning of warnings) selection.warnings.add(warning);
  if (!clusterScoped) return;
  const message = `${kind} is cluster-scoped, so none is in the namespace ${selector.namespace}: take the namespace out of the selector`;
  // Sveltos and k8s-cleaner read this as an empty list, so their documents only get a warning.
  if (selection.spec.upstream) selection.warnings.add(message);
  else failScan(scan, 0, { reason: 'Invalid', message });
}

/** Reads one list into the scans that share it. It never throws: whatever goes wrong fails their selections. */
export async function scanList({ list, scans }: SharedList, source: Source, call: EngineCall): Promise<void> {
  const inFlight: Promise<void>[] = [];
  let pageNumber = 0;
  const isNeeded = (): boolean => !call.signal.aborted && scans.some((scan) => needsPage(scan, pageNumber));
  const failScans = (error: unknown, failing = scans): void => {
    for (const scan of failing) failScan(scan, pageNumber, toFailure(error));
  };
  const discardPages = async (): Promise<void> => {
    await Promise.all(inFlight.splice(0));
    discardFindings(scans);
  };
  if (!isNeeded()) return;
  try {
    for await (const page of source.list(list.query, call.signal)) {
      if (page.restarted) await discardPages();
      list.resourceVersion = page.resourceVersion;
      for (const scan of scans) {
        scan.list = list;
        applyListNotices(page, scan);
      }
      if (inFlight.length === PAGES_IN_FLIGHT) await inFlight.shift();
      inFlight.push(judgePage(page, pageNumber++, scans, call).catch(failScans));
      if (!isNeeded()) break;
    }
  } catch (error) {
    await discardPages();
    for (const scan of scans) scan.unserved = scan.selector.optional && hasReason(error, 'KindNotServed');
    // Every selector of an upstream document is optional, so its author may not know that the kind is missing.
    for (const { selection } of scans.filter((scan) => scan.unserved && scan.selection.spec.upstream)) {
      selection.warnings.add(
        `${describeType(list.query)} is not served, and counts as an empty list: check its group, version and kind`,
      );
    }
    const required = scans.filter((scan) => !scan.unserved);
    failScans(error, required);
  }
  await Promise.all(inFlight);
}
