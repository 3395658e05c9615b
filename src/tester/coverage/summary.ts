interface Share {
  covered: number;
  total: number;
  /** Rounded down to a tenth, so that 100 means every line. */
  percent: number;
}

export interface FileCoverage extends Share {
  file: string;
  missed: number[];
  /** How often each line of the file that can run did, by its number. */
  hits: Record<number, number>;
}

export interface Coverage extends Share {
  files: FileCoverage[];
}

function shareOf(covered: number, total: number): Share {
  return { covered, total, percent: total === 0 ? 100 : Math.floor((covered * 1000) / total) / 10 };
}

/** From each file's hits by line. */
export function summarise(byFile: readonly [string, Map<number, number>][]): Coverage {
  const files = byFile.map(([file, lines]): FileCoverage => {
    const missed = [...lines.keys()].filter((line) => lines.get(line) === 0).sort((a, b) => a - b);
    return { file, ...shareOf(lines.size - missed.length, lines.size), missed, hits: Object.fromEntries(lines) };
  });
  const sum = (field: 'covered' | 'total'): number => files.reduce((count, file) => count + file[field], 0);
  return { ...shareOf(sum('covered'), sum('total')), files };
}

/** `12-15, 20`. A range runs on over lines that cannot run, such as comments. */
export function formatMissedRanges({ hits }: FileCoverage): string {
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

export function toLcov({ files }: Coverage): string {
  const lines = files.flatMap(({ file, hits, covered, total }) => [
    `SF:${file.replace(/[\r\n]/g, ' ')}`,
    ...Object.entries(hits).map(([line, count]) => `DA:${line},${count}`),
    `LF:${total}`,
    `LH:${covered}`,
    'end_of_record',
  ]);
  return lines.map((line) => `${line}\n`).join('');
}
