import { findCoveringExceptions, toExceptionFields } from '../../model/exception.ts';
import type { Limits } from '../../model/limits.ts';
import { type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import { type FilePlace, manifestKey, toManifestRef } from '../../model/result.ts';
import { findRejectingFilter, isInNamespaces, isOtherCoreVersion } from '../../model/selection.ts';
import { findItemNamespace } from '../../model/source.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { stringifyAnyDepth } from '../deep-objects.ts';
import type { PageItems } from '../page-items.ts';
import { checkSizeLimits, getMaxAnswerBytes, measureJson, measureMatch } from '../size-limits.ts';
import { joinCode, type PageSelector, type PageTask, type PrintedLine, type SelectorFindings } from '../tasks.ts';
import type { CompiledCelRule } from './cel.ts';
import { createJudge, type Judgement } from './judge.ts';
import { type LookupCache, ScriptLookups } from './lookups.ts';
import { getCompileBudget, toMatch, toScriptFault } from './lua-runner.ts';
import { createScriptOutput } from './script-output.ts';
import { Trial } from './timing.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It applies a selector to one object of a page: first its filters, and then its scripts.

/** A script that has not run before is interrupted after this long on one object, since other selectors are waiting. */
const TRIAL_MS = 40;
/** A run that has had less processor time than this is only waiting for a core. */
const TRIAL_SPENT_MS = 5;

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
  { collectsResources, feedsAggregate, namesListed, namespaces, exceptions }: PageSelector,
  object: KubeObject,
  namespace: string | undefined,
  source: FilePlace | undefined,
  { verdict, fault }: Judgement,
): number {
  const faultBytes = measureJson(fault?.message);
  findings.faultBytes += faultBytes;
  if (fault) findings.faults.push({ object: toManifestRef(object, source), fault });
  if (!verdict) return faultBytes;
  const match = toMatch(object, verdict, collectsResources);
  if (source) match.source = source;
  if (exceptions)
    Object.assign(
      match,
      toExceptionFields(findCoveringExceptions(exceptions, { ...match, namespace }, object.metadata?.labels)),
    );
  const json = feedsAggregate ? stringifyAnyDepth(object) : undefined;
  const { resourceVersion, creationTimestamp, deletionTimestamp } = object.metadata ?? {};
  const state = namesListed && {
    resourceVersion,
    created: creationTimestamp ?? undefined,
    terminating: Boolean(deletionTimestamp),
  };
  const bytes = measureMatch(match);
  findings.selected.push({
    match,
    json,
    bytes,
    ...state,
    ...(!isInNamespaces(namespaces, namespace) && { isOutside: true }),
  });
  if (json) findings.inputBytes += Buffer.byteLength(json);
  return faultBytes + bytes;
}

/** A terminating object is skipped, unless the selector asks for those. */
function isSkipped({ selector }: PageSelector, object: KubeObject): boolean {
  const judgesTerminating = selector.includeDeletingResources || selector.health?.contract === 'ArgoCD';
  return Boolean(object.metadata?.deletionTimestamp) && !judgesTerminating;
}

/** Counts an object that passed the filters. */
function countListed(
  findings: SelectorFindings,
  pageSelector: PageSelector,
  object: KubeObject,
  source: FilePlace | undefined,
): void {
  // What a kustomize patch makes of its base is counted at the end, and only if it has a finding of its own.
  if (source?.base) return;
  const skipped = isSkipped(pageSelector, object);
  findings.listed++;
  if (skipped) findings.terminating++;
  if (pageSelector.namesListed) findings.names.push([manifestKey(toManifestRef(object, source)), skipped]);
}

/** What the selectors of one task share. */
interface PageSlice {
  task: PageTask;
  items: PageItems;
  sandbox: Sandbox<PrintedLine>;
  recorder?: TraceRecorder;
  compileRule?: (text: string) => CompiledCelRule;
  lookupCache: LookupCache;
}

/** One object of a page, which all the selectors of a task judge in turn. */
export interface PageItem {
  at: number;
  object: KubeObject;
}

/** Returns the bytes that it added to the findings. If the script is interrupted, it adds nothing. */
export type ItemJudge = (item: PageItem) => number | 'interrupted';

/** Returns a function that applies one selector to an item, and adds what it finds to `findings`. */
export function createItemJudge(
  { task, items, sandbox, recorder, compileRule, lookupCache }: PageSlice,
  index: number,
  findings: SelectorFindings,
): ItemJudge {
  const { limits, now, page } = task;
  const pageSelector = task.selectors[index] as PageSelector;
  const { selector, printRoom, onTrial, cluster, keeps } = pageSelector;
  const lookups = new ScriptLookups(lookupCache, index, pageSelector.lookups, recorder);
  const budget = { timeMs: limits.objectTimeMs, memoryMb: limits.memoryMb };
  const output = createScriptOutput(sandbox, joinCode(selector), index, printRoom, lookups);
  const trial = onTrial && !recorder ? new Trial(TRIAL_MS, TRIAL_SPENT_MS) : undefined;
  const print = (text: string): void => {
    // A run that is repeated would print twice.
    if (printRoom >= 0) trial?.exemptRun();
    output.print(text);
  };
  const judge = sandbox.runWithBudget([index, -1], getCompileBudget(limits), () => {
    const rules = selector.evaluateCEL?.flatMap(({ rule }) => compileRule?.(rule) ?? []) ?? [];
    const context = { now, print, checkpoint: trial?.checkpoint, cluster, lookups };
    return createJudge(pageSelector, rules, context, recorder?.createTracer.bind(undefined, index));
  });

  function judgeListed(object: KubeObject, at: number): number | 'interrupted' {
    output.begin([object]);
    trial?.beginRun();
    let judgement = sandbox.runWithBudget([index, at], budget, () =>
      judge(object, undefined, page.eventsAndLogs?.[at]),
    );
    if (judgement.needsExact) {
      const exact = items.readExact(at);
      output.begin([exact]);
      judgement = sandbox.runWithBudget([index, at], budget, () => judge(object, exact));
    }
    if (trial?.wasInterrupted) return 'interrupted';
    judgement = refuseHugeMessage(judgement, pageSelector, limits);
    output.end([judgement.verdict, judgement.fault]);
    recorder?.finishObject(at, judgement.fault);
    return addJudgement(findings, pageSelector, object, findItemNamespace(object, page), page.sources?.[at], judgement);
  }

  /** Keeps the object for a watch, if that may have to judge it again. Returns the bytes that this added. */
  function keep(object: KubeObject): number {
    const { queries } = lookups;
    if (keeps !== 'all' && queries.length === 0) return 0;
    const { apiVersion, kind } = object;
    const json = stringifyAnyDepth(object);
    findings.kept.push({ apiVersion, kind, key: objectKey(toObjectRef(object)), json, queries });
    return json.length;
  }

  return ({ at, object }) => {
    const source = page.sources?.[at];
    if (isOtherCoreVersion(selector, page.apiVersion) || findRejectingFilter(selector, object)) return 0;
    const namespace = findItemNamespace(object, page);
    // An aggregate script is given the other namespaces too, since an object there may be what uses one of these.
    if (pageSelector.selectsMatches && !isInNamespaces(pageSelector.namespaces, namespace)) return 0;
    try {
      lookups.beginRun();
      const bytes = isSkipped(pageSelector, object) ? 0 : judgeListed(object, at);
      if (bytes === 'interrupted') return bytes;
      countListed(findings, pageSelector, object, source);
      return keeps ? bytes + keep(object) : bytes;
    } catch (error) {
      // Whatever goes wrong over one object is this selector's fault on that object, and no concern of the others.
      return addJudgement(findings, pageSelector, object, namespace, source, { fault: toScriptFault(error) });
    }
  };
}
