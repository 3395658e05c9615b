import { hasReason } from '../model/errors.ts';
import type { Script } from '../model/origin.ts';
import { toManifestRef } from '../model/result.ts';
import type { Page } from '../model/source.ts';
import { toFailure } from '../model/status.ts';
import { describeType } from '../model/type-match.ts';
import { breachFault, codeOf, endedBy } from './faults.ts';
import { parsePageItems } from './items.ts';
import type { SharedList } from './lists.ts';
import { ask, type Run } from './run.ts';
import { add, fail, findAggregateScript, type Part, positionOf, print, selectsMatches, wants } from './tally.ts';
import { type Findings, noFindings, type PageSelector } from './tasks.ts';
import { requestOf } from './traces.ts';

/** While these are evaluated, one more is being fetched. */
const PAGES_IN_FLIGHT = 2;

let lastPageId = 0;

function pageSelector({ selector, tally: { spec, named, printRoom } }: Part): PageSelector {
  const collect = Boolean(spec.collectResources) && selectsMatches(spec);
  return {
    selector,
    upstream: spec.upstream,
    collect,
    gather: Boolean(findAggregateScript(spec)),
    name: named,
    printRoom,
  };
}

function accept(part: Part, findings: Findings, pageNumber: number, run: Run): void {
  // Only a script's own error can be put down to one object and skipped.
  const fatal = findings.faults.find(({ fault }) => fault.reason !== 'LuaError' && fault.reason !== 'CelError');
  if (!fatal) return add(part, findings, run.limits);
  const { fault, object } = fatal;
  fail(part.tally, endedBy(fault, codeOf(part.selector, fault), object), positionOf(part, pageNumber));
}

/** Takes a page through its parts a slice at a time. A breach costs the others only the slice that it ended. */
async function evaluate(page: Page, pageNumber: number, sharers: readonly Part[], run: Run): Promise<void> {
  const { limits, now } = run;
  const trace = requestOf(run.trace);
  const pageId = ++lastPageId;
  let parts = sharers;
  let firstItem = 0;
  let items = 0;
  await Promise.all(sharers.flatMap(({ tally }) => tally.checked ?? []));
  for (let slices = 0; ; slices++) {
    const wanted = parts.filter((part) => wants(part, pageNumber));
    if (wanted[0] !== parts[0]) firstItem = 0;
    parts = wanted;
    if (parts.length === 0) return run.onProgress?.(items);

    const selectors = parts.map(pageSelector);
    const ending = await ask(
      run,
      { type: 'page', limits, now, pageId, page, selectors, firstItem, trace },
      slices,
    ).catch((error: unknown) => ({ notes: [], reply: { fault: toFailure(error) } }));
    if (run.signal.aborted) return;
    for (const { from, text } of ending.notes) {
      // After a breach the other parts run again, and would print twice.
      if ('reply' in ending || from === ending.breach.mark[0]) print((parts[from] as Part).tally, text);
    }
    if ('breach' in ending) {
      const part = parts[ending.breach.mark[0]] as Part;
      const object = parsePageItems(page)[ending.breach.mark[1]];
      const fault = breachFault(ending.breach, limits, object ? 'objectTimeMs' : 'aggregateTimeMs');
      const source = page.sources?.[ending.breach.mark[1]];
      fail(
        part.tally,
        endedBy(fault, codeOf(part.selector, fault), object && toManifestRef(object, source)),
        positionOf(part, pageNumber),
      );
    } else if ('fault' in ending.reply) {
      const { reason, message } = ending.reply.fault;
      for (const part of parts) fail(part.tally, { reason, message }, positionOf(part, pageNumber));
    } else {
      const { findings, nextItem, traces = [] } = ending.reply;
      for (const { from, in: role, ...found } of traces) {
        const { evaluate: selecting, health } = (parts[from] as Part).selector;
        run.trace?.onTrace({ ...found, script: (role ? health?.script : selecting) as Script });
      }
      for (const [index, found] of findings.entries()) accept(parts[index] as Part, found, pageNumber, run);
      parts = nextItem === undefined ? [] : parts.slice(findings.length - 1);
      firstItem = nextItem ?? 0;
      items = ending.reply.items;
    }
  }
}

/** Passes on what a page says about the list as a whole. */
function heed({ kind, clusterScoped, warnings = [] }: Page, part: Part): void {
  const { tally, selector } = part;
  for (const warning of warnings) tally.warnings.add(warning);
  if (!clusterScoped) return;
  const message = `${kind} is cluster-scoped, so none is in the namespace ${selector.namespace}: take the namespace out of the selector`;
  // Upstream gives an empty list.
  if (tally.spec.upstream) tally.warnings.add(message);
  else fail(tally, { reason: 'Invalid', message }, positionOf(part, 0));
}

/** Reads one list into its parts. What goes wrong becomes the failure of their specs. */
export async function scan({ query, parts }: SharedList, run: Run): Promise<void> {
  const inFlight: Promise<void>[] = [];
  let pageNumber = 0;
  const isWanted = (): boolean => !run.signal.aborted && parts.some((part) => wants(part, pageNumber));
  const failAll = (error: unknown, some = parts): void => {
    for (const part of some) fail(part.tally, toFailure(error), positionOf(part, pageNumber));
  };
  const forgetPages = async (): Promise<void> => {
    await Promise.all(inFlight.splice(0));
    for (const part of parts) part.findings = noFindings();
  };
  if (!isWanted()) return;
  try {
    for await (const page of run.source.list(query, run.signal)) {
      if (page.restarted) await forgetPages();
      for (const part of parts) heed(page, part);
      if (inFlight.length === PAGES_IN_FLIGHT) await inFlight.shift();
      inFlight.push(evaluate(page, pageNumber++, parts, run).catch(failAll));
      if (!isWanted()) break;
    }
  } catch (error) {
    await forgetPages();
    for (const part of parts) part.unserved = part.selector.optional && hasReason(error, 'KindNotServed');
    // Every selector of an upstream document is optional, so its author may not know that the kind is missing.
    for (const { tally } of parts.filter((part) => part.unserved && part.tally.spec.upstream)) {
      tally.warnings.add(
        `${describeType(query)} is not served, and counts as an empty list: check its group, version and kind`,
      );
    }
    const needy = parts.filter((part) => !part.unserved);
    failAll(error, needy);
  }
  await Promise.all(inFlight);
}
