import type { FleetScan, ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { describeError } from '../model/errors.ts';
import { findGap } from '../model/gaps.ts';
import { isLeaving } from '../model/result.ts';
import { type GapRow, identifyResult, listGapRows } from '../report/gap-rows.ts';
import { narrowToNamespace } from '../report/namespace.ts';
import { formatCsvGaps, formatCsvHeader, formatCsvMatches, formatCsvWaiting } from '../report/result-csv.ts';
import { type FleetContext, formatResultTitle, type ReportedResult, reportsWrites } from '../report/results.ts';
import { describeScheduledAction, describeUnlisted, isScheduled } from '../report/schedules.ts';
import { formatCount } from '../report/text.ts';
import { awaitsWorker } from './diagnosis.ts';
import { createClusterProgress } from './fleet-scan.ts';
import { getExitCode, toReportedResult } from './results.ts';
import { flushStdout } from './stdout.ts';
import { printError, printNote, printText, warn } from './terminal.ts';

// `status -o csv` writes its rows while it reads, so its memory does not grow with the matches. It goes over the results
// twice: first for the gaps, and then for the matches. What goes wrong after the first pass gets a row where it is noticed.

const CHUNK_CHARACTERS = 65_536;
const SHOWN_WARNINGS = 10;

/** What `status` needs to know of the results once they are printed. */
export interface PrintedResults {
  count: number;
  /** These are overdue or have no answer yet. */
  waiting: ReportedResult[];
  exitCode: number;
  /** If `-n` has left no match, which may be for a misspelt namespace, this counts those that it left out. */
  matchesElsewhere: number;
}

/** Says in a word or two why a result's rows are not a whole and current answer. It is undefined if they are. */
function summarizeFault(summary: ResultSummary): string | undefined {
  if (isLeaving(summary)) return 'Removed';
  const gap = findGap(summary);
  return gap && `${gap.state} ${summary.reason ?? ''}`;
}

/** A list that was cut ends with a gap, since no format has the rest of it. */
function formatWaiting(result: ReportedResult, namespace: string | undefined): string {
  const shown = namespace === undefined ? result : narrowToNamespace(result, namespace);
  const message = isScheduled(shown) && describeUnlisted(shown);
  const gaps: GapRow[] = message ? [{ ...identifyResult(result), state: 'Incomplete', message }] : [];
  return formatCsvWaiting(shown, shown.waiting ?? []) + formatCsvGaps(gaps);
}

class CsvExport {
  readonly printed: PrintedResults = { count: 0, waiting: [], exitCode: 0, matchesElsewhere: 0 };
  /** What the file has said so far about each result that is not whole and current, by its title. */
  readonly #toldFaults = new Map<string, string>();
  /** Each warning, and the title of the first result that has it. */
  readonly #warnings = new Map<string, string>();
  /** A line for each scheduled Action on each cluster. */
  readonly #schedules: string[] = [];
  #writers = 0;
  #lateGaps = 0;

  async *formatGaps(scan: FleetScan, { now }: FleetContext): AsyncGenerator<string> {
    for await (const summary of scan.summaries()) {
      const result = toReportedResult(summary);
      const fault = summarizeFault(result);
      if (fault) this.#toldFaults.set(formatResultTitle(result), fault);
      for (const text of result.warnings ?? []) {
        if (!this.#warnings.has(text)) this.#warnings.set(text, formatResultTitle(result));
      }
      if (reportsWrites(result)) this.#writers++;
      if (isScheduled(result)) {
        const facts = Object.entries(describeScheduledAction(result, now)).map((fact) => fact.join(': '));
        this.#schedules.push([formatResultTitle(result), ...facts].join('. '));
      }
      if (awaitsWorker(result)) this.#addWaiting(result);
      this.printed.count++;
      this.printed.exitCode ||= getExitCode([result]);
      yield formatCsvGaps(listGapRows([result]));
    }
  }

  async *formatMatches(scan: FleetScan, namespace: string | undefined): AsyncGenerator<string> {
    const showCluster = createClusterProgress(scan);
    let lastChanged: string | undefined;
    const counts = { stored: 0, listed: 0 };
    for await (const { summary, matches, waiting, changed } of scan.pages()) {
      showCluster(summary.cluster);
      const title = formatResultTitle(summary);
      const fault = summarizeFault(summary);
      const told = this.#toldFaults.get(title);
      // A result that was already being removed is expected to go.
      if (fault && fault !== told && told !== 'Removed') {
        this.#toldFaults.set(title, fault);
        const removal = { state: 'Incomplete', message: 'It was removed while this file was being written.' } as const;
        yield this.#formatLateGap(summary, findGap(summary) ?? removal);
      }
      if (changed && title !== lastChanged) {
        lastChanged = title;
        const message = 'The answer changed while its rows were being written, so some may be missing or out of date.';
        yield this.#formatLateGap(summary, { state: 'Incomplete', message });
      }
      const listed = namespace === undefined ? matches : matches.filter((match) => match.namespace === namespace);
      counts.stored += matches.length;
      counts.listed += listed.length;
      yield formatCsvMatches(summary, listed, changed);
      if (waiting) yield formatWaiting({ ...summary, waiting: [...waiting] }, namespace);
    }
    if (counts.listed === 0) this.printed.matchesElsewhere = counts.stored;
  }

  /** With no worker alive, every result waits. Those of a cluster wait for the same cause, so the first stands for the others. */
  #addWaiting(result: ReportedResult): void {
    const last = this.printed.waiting.at(-1);
    const isAlike =
      last && last.overdue === result.overdue && formatClusterId(last.cluster) === formatClusterId(result.cluster);
    this.printed.waiting.push(isAlike ? last : result);
  }

  #formatLateGap(summary: ResultSummary, gap: Pick<GapRow, 'state' | 'message'>): string {
    this.#lateGaps++;
    this.printed.exitCode = 1;
    return formatCsvGaps([{ ...identifyResult(summary), ...gap }]);
  }

  /** Says on stderr what has no place among the rows. */
  printNotes(): void {
    for (const [text, title] of [...this.#warnings].slice(0, SHOWN_WARNINGS)) warn(`${title}: ${text}`);
    const more = this.#warnings.size - SHOWN_WARNINGS;
    if (more > 0) warn(`and ${more} more, which -o json lists`);
    for (const line of this.#schedules.slice(0, SHOWN_WARNINGS)) printNote(line);
    const moreSchedules = this.#schedules.length - SHOWN_WARNINGS;
    if (moreSchedules > 0) printNote(`and ${moreSchedules} more, which -o json lists`);
    if (this.#writers > 0) warn('CSV does not show what SyncSets and Actions wrote: -o table and -o json do');
    if (this.#lateGaps > 0) {
      const gaps = formatCount(this.#lateGaps, 'gap');
      printError(
        `results changed while they were being read, so the CSV has ${gaps} among its matches: run this again`,
      );
    }
  }
}

/** Writes the parts no faster than stdout takes them, and stops if its reader has gone. A failure ends the file with a row. */
async function writeParts(parts: AsyncIterable<string>): Promise<void> {
  let chunk = '';
  try {
    for await (const part of parts) {
      chunk += part;
      if (chunk.length < CHUNK_CHARACTERS) continue;
      printText(chunk);
      chunk = '';
      if (!(await flushStdout())) return;
    }
  } catch (error) {
    chunk += formatCsvGaps([{ state: 'Incomplete', message: `This file ends early: ${describeError(error)}` }]);
    throw error;
  } finally {
    printText(chunk);
  }
}

export async function streamCsv(
  scan: FleetScan,
  namespace: string | undefined,
  fleet: FleetContext,
): Promise<PrintedResults> {
  // By default, garbage may grow to several times the live data, so a long export would take more memory than a short one.
  process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=20');
  const csv = new CsvExport();
  async function* formatParts(): AsyncGenerator<string> {
    yield formatCsvHeader() + formatCsvGaps(listGapRows([], fleet));
    yield* csv.formatGaps(scan, fleet);
    yield* csv.formatMatches(scan, namespace);
  }
  await writeParts(formatParts());
  csv.printNotes();
  return csv.printed;
}
