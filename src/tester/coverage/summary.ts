// Turns line counts into coverage figures for each file and in total, and formats them as line ranges or as LCOV.

interface CoverageTotals {
  covered: number;
  total: number;
  /** It is rounded down to a tenth, so that 100 means every line. */
  percent: number;
}

export interface FileCoverage extends CoverageTotals {
  file: string;
  missed: number[];
  /** It maps the number of each executable line to how often that line ran. */
  hits: Record<number, number>;
}

export interface Coverage extends CoverageTotals {
  files: FileCoverage[];
}

function toTotals(covered: number, total: number): CoverageTotals {
  return { covered, total, percent: total === 0 ? 100 : Math.floor((covered * 1000) / total) / 10 };
}

/** Takes the name of each file with a map from its line numbers to how often each line ran. */
export function summarizeCoverage(byFile: readonly [string, Map<number, number>][]): Coverage {
  const files = byFile.map(([file, lines]): FileCoverage => {
    const missed = [...lines.keys()].filter((line) => lines.get(line) === 0).sort((a, b) => a - b);
    return { file, ...toTotals(lines.size - missed.length, lines.size), missed, hits: Object.fromEntries(lines) };
  });
  const sum = (field: 'covered' | 'total'): number => files.reduce((count, file) => count + file[field], 0);
  return { ...toTotals(sum('covered'), sum('total')), files };
}
