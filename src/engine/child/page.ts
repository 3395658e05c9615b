import type { KubeObject } from '../../model/object.ts';
import { type FilePlace, manifestKey, toManifestRef } from '../../model/result.ts';
import type { Selector } from '../../model/selection.ts';
import { findRejectingFilter } from '../../model/selector-filter.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { parsePageItems, readExactItem } from '../items.ts';
import { type Findings, noFindings, type PageReply, type PageSelector, type PageTask, type Printed } from '../tasks.ts';
import { type Judgement, judgeOf } from './judge.ts';
import { createScriptOutput } from './output.ts';
import type { Recorder } from './recorder.ts';
import { compileBudget, matchOf } from './runner.ts';

/** After this long the rest of a page goes back to the queue, behind other callers. */
const SLICE_MS = 200;

let unfinished: { pageId: number; items: KubeObject[] } | undefined;

function record(
  findings: Findings,
  { collect, gather, name }: PageSelector,
  object: KubeObject,
  source: FilePlace | undefined,
  judgement: Judgement,
): void {
  const { verdict, fault } = judgement;
  if (fault) {
    findings.faults.push({ object: toManifestRef(object, source), fault });
    findings.answerBytes += fault.message.length;
  }
  if (!verdict) return;
  const match = matchOf(object, verdict, collect);
  if (source) match.source = source;
  const json = gather ? JSON.stringify(object) : undefined;
  const { resourceVersion, creationTimestamp, deletionTimestamp } = object.metadata ?? {};
  const state = name && {
    resourceVersion,
    created: creationTimestamp ?? undefined,
    terminating: Boolean(deletionTimestamp),
  };
  findings.selected.push({ match, json, ...state });
  if (json) findings.inputBytes += Buffer.byteLength(json);
  findings.answerBytes += (match.message?.length ?? 0) + (collect ? JSON.stringify(match.resource).length : 0);
}

function count(
  findings: Findings,
  { selector, name }: PageSelector,
  object: KubeObject,
  source: FilePlace | undefined,
): 'skipped' | 'listed' {
  const wanted = selector.includeDeletingResources || selector.health?.contract === 'ArgoCD';
  const skipped = Boolean(object.metadata?.deletionTimestamp) && !wanted;
  // What a patch makes of its base is counted at the end, and only if it has a finding of its own.
  if (source?.base) return skipped ? 'skipped' : 'listed';
  findings.listed++;
  if (skipped) findings.terminating++;
  if (name) findings.names.push([manifestKey(toManifestRef(object, source)), skipped]);
  return skipped ? 'skipped' : 'listed';
}

function joinCode({ evaluate, evaluateCEL = [], health }: Selector): string {
  return [evaluate?.lua, health?.script?.lua, ...evaluateCEL.map(({ rule }) => rule)].join('\n');
}

/** Runs each selector over the items in turn, for one slice of time. */
export async function evaluatePage(task: PageTask, sandbox: Sandbox<Printed>, recorder?: Recorder): Promise<PageReply> {
  const { limits, now, pageId, selectors } = task;
  const items = unfinished?.pageId === pageId ? unfinished.items : parsePageItems(task.page);
  unfinished = undefined;
  const hasRules = selectors.some(({ selector }) => selector.evaluateCEL);
  const compileRule = hasRules ? (await import('./cel.ts')).compileRule : undefined;
  const budget = { timeMs: limits.objectTimeMs, memoryMb: limits.memoryMb };
  const reply: PageReply = { items: items.length, findings: [] };
  const sliceEnd = performance.now() + SLICE_MS;

  for (const [index, member] of selectors.entries()) {
    const { selector } = member;
    const findings = noFindings();
    const output = createScriptOutput(sandbox, joinCode(selector), index, member.printRoom);
    const judge = sandbox.metered([index, -1], compileBudget(limits), () => {
      const rules = selector.evaluateCEL?.flatMap(({ rule }) => compileRule?.(rule) ?? []) ?? [];
      return judgeOf(member, rules, now, output.print, recorder?.tracer.bind(undefined, index));
    });
    reply.findings.push(findings);
    for (let at = index === 0 ? task.firstItem : 0; at < items.length; at++) {
      const object = items[at] as KubeObject;
      const source = task.page.sources?.[at];
      if (findRejectingFilter(selector, object) || count(findings, member, object, source) === 'skipped') continue;
      output.begin([object]);
      let judgement = sandbox.metered([index, at], budget, () => judge(object));
      if (judgement.needsExact) {
        const exact = await readExactItem(task.page, items, at);
        judgement = sandbox.metered([index, at], budget, () => judge(object, exact));
      }
      output.end([judgement.verdict, judgement.fault]);
      record(findings, member, object, source, judgement);
      recorder?.judged(at, judgement.fault);
      if (performance.now() > sliceEnd) {
        unfinished = { pageId, items };
        return { ...reply, nextItem: at + 1 };
      }
    }
  }
  return reply;
}
