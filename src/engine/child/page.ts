import type { Limits } from '../../model/limits.ts';
import type { KubeObject } from '../../model/object.ts';
import { type FilePlace, manifestKey, toManifestRef } from '../../model/result.ts';
import type { Selector } from '../../model/selection.ts';
import { findRejectingFilter } from '../../model/selection.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { parsePageItems, readExactItem } from '../page-items.ts';
import { checkSizeLimits, getMaxAnswerBytes, measureJson, measureMatch } from '../size-limits.ts';
import {
  createEmptyFindings,
  type PageReply,
  type PageSelector,
  type PageTask,
  type PrintedLine,
  type SelectorFindings,
} from '../tasks.ts';
import { createJudge, type Judgement } from './judge.ts';
import { getCompileBudget, toMatch } from './lua-runner.ts';
import { createScriptOutput } from './script-output.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It applies selectors to one page of a list: first their filters, and then their scripts.

/** After this long the rest of a page goes back to the queue, behind other callers. */
const SLICE_MS = 200;

/** A slice also ends when its messages and objects are this large, so that the engine can stop a selection that is over its limit. */
const SLICE_BYTES = 4 * MB;

/** The items of the page whose slice ended last, in case this process is asked to go on with it. */
let unfinished: { pageId: number; items: KubeObject[] } | undefined;

/** Turns a match whose message alone is over the limit into a fault, before any time or memory goes into masking or sending it. */
function refuseHugeMessage(judgement: Judgement, { selectsMatches }: PageSelector, limits: Limits): Judgement {
  const message = judgement.verdict?.message;
  if (!message || message.length < MB) return judgement;
  const bytes = measureJson(message, selectsMatches ? getMaxAnswerBytes(limits) : limits.memoryMb * MB);
  const fault = checkSizeLimits(selectsMatches ? { answerBytes: bytes } : { unreportedBytes: bytes }, limits);
  return fault ? { fault } : judgement;
}

/** Adds the judgement of one object to the findings, and returns the bytes of messages and collected JSON that it added. */
function addJudgement(
  findings: SelectorFindings,
  { collectsResources, feedsAggregate, namesListed }: PageSelector,
  object: KubeObject,
  source: FilePlace | undefined,
  { verdict, fault }: Judgement,
): number {
  const faultBytes = measureJson(fault?.message);
  findings.faultBytes += faultBytes;
  if (fault) findings.faults.push({ object: toManifestRef(object, source), fault });
  if (!verdict) return faultBytes;
  const match = toMatch(object, verdict, collectsResources);
  if (source) match.source = source;
  const json = feedsAggregate ? JSON.stringify(object) : undefined;
  const { resourceVersion, creationTimestamp, deletionTimestamp } = object.metadata ?? {};
  const state = namesListed && {
    resourceVersion,
    created: creationTimestamp ?? undefined,
    terminating: Boolean(deletionTimestamp),
  };
  const bytes = measureMatch(match);
  findings.selected.push({ match, json, bytes, ...state });
  if (json) findings.inputBytes += Buffer.byteLength(json);
  return faultBytes + bytes;
}

/** Counts an object that passed the filters. A terminating object is skipped, unless the selector asks for those. */
function countListed(
  findings: SelectorFindings,
  { selector, namesListed }: PageSelector,
  object: KubeObject,
  source: FilePlace | undefined,
): 'skipped' | 'listed' {
  const judgesTerminating = selector.includeDeletingResources || selector.health?.contract === 'ArgoCD';
  const isSkipped = Boolean(object.metadata?.deletionTimestamp) && !judgesTerminating;
  // What a kustomize patch makes of its base is counted at the end, and only if it has a finding of its own.
  if (source?.base) return isSkipped ? 'skipped' : 'listed';
  findings.listed++;
  if (isSkipped) findings.terminating++;
  if (namesListed) findings.names.push([manifestKey(toManifestRef(object, source)), isSkipped]);
  return isSkipped ? 'skipped' : 'listed';
}

function joinCode({ evaluate, evaluateCEL = [], health }: Selector): string {
  return [evaluate?.lua, health?.script?.lua, ...evaluateCEL.map(({ rule }) => rule)].join('\n');
}

/** Runs each selector over the items in turn, until it has done them all or its slice is used up. */
export async function performPage(
  task: PageTask,
  sandbox: Sandbox<PrintedLine>,
  recorder?: TraceRecorder,
): Promise<PageReply> {
  const { limits, now, pageId, selectors } = task;
  const items = unfinished?.pageId === pageId ? unfinished.items : parsePageItems(task.page);
  unfinished = undefined;
  const hasRules = selectors.some(({ selector }) => selector.evaluateCEL);
  const compileRule = hasRules ? (await import('./cel.ts')).compileRule : undefined;
  const budget = { timeMs: limits.objectTimeMs, memoryMb: limits.memoryMb };
  const reply: PageReply = { items: items.length, findings: [] };
  const sliceEnd = performance.now() + SLICE_MS;
  let replyBytes = 0;

  for (const [index, pageSelector] of selectors.entries()) {
    const { selector } = pageSelector;
    const findings = createEmptyFindings();
    const output = createScriptOutput(sandbox, joinCode(selector), index, pageSelector.printRoom);
    const judge = sandbox.runWithBudget([index, -1], getCompileBudget(limits), () => {
      const rules = selector.evaluateCEL?.flatMap(({ rule }) => compileRule?.(rule) ?? []) ?? [];
      return createJudge(pageSelector, rules, now, output.print, recorder?.createTracer.bind(undefined, index));
    });
    reply.findings.push(findings);
    for (let at = index === 0 ? task.firstItem : 0; at < items.length; at++) {
      const object = items[at] as KubeObject;
      const source = task.page.sources?.[at];
      if (!findRejectingFilter(selector, object) && countListed(findings, pageSelector, object, source) === 'listed') {
        output.begin([object]);
        let judgement = sandbox.runWithBudget([index, at], budget, () => judge(object));
        if (judgement.needsExact) {
          const exact = await readExactItem(task.page, items, at);
          judgement = sandbox.runWithBudget([index, at], budget, () => judge(object, exact));
        }
        judgement = refuseHugeMessage(judgement, pageSelector, limits);
        output.end([judgement.verdict, judgement.fault]);
        replyBytes += addJudgement(findings, pageSelector, object, source, judgement);
        recorder?.finishObject(at, judgement.fault);
      }
      // A breached limit ends its selection, so the selector's other objects are not worth judging.
      const isOverLimit = findings.faults.at(-1)?.fault.reason === 'LimitExceeded';
      if (isOverLimit || replyBytes > SLICE_BYTES || performance.now() > sliceEnd) {
        unfinished = { pageId, items };
        return { ...reply, nextItem: at + 1 };
      }
    }
  }
  return reply;
}
