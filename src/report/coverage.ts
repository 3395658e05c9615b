import type { Coverage, FileCoverage } from '../tester/coverage/summary.ts';
import { formatTable } from './text.ts';

// These functions show which lines of Lua the tests ran, as a table or in the LCOV format.

/** Returns ranges such as `12-15, 20`. A range continues over lines that cannot run, such as comments. */
function formatMissedRanges({ hits }: FileCoverage): string {
  const ranges: [number, number][] = [];
  let open: [number, number] | undefined;
  for (const [key, count] of Object.entries(hits)) {
    const line = Number(key);
    if (count > 0) open = undefined;
    else if (open) open[1] = line;
    else {
      open = [line, line];
      ranges.push(open);
    }
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(', ');
}

export function formatCoverage({ files, covered, total, percent }: Coverage): string[] {
  if (total === 0) return ['Coverage: the policies have no Lua'];
  const rows = files.map((it) => ({
    FILE: it.file,
    LINES: `${it.covered}/${it.total}`,
    COVERED: `${it.percent}%`,
    MISSED: formatMissedRanges(it),
  }));
  return [...formatTable(rows), `Coverage: ${percent}%, ${covered} of ${total} lines`];
}

export function formatLcov({ files }: Coverage): string {
  const lines = files.flatMap(({ file, hits, covered, total }) => [
    `SF:${file.replace(/[\r\n]/g, ' ')}`,
    ...Object.entries(hits).map(([line, count]) => `DA:${line},${count}`),
    `LF:${total}`,
    `LH:${covered}`,
    'end_of_record',
  ]);
  return lines.map((line) => `${line}\n`).join('');
}
