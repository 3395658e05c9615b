import { htmlFormat } from './html/page.ts';
import { csvFormat } from './result-csv.ts';
import { formatResultDetails } from './result-details.ts';
import { markdownFormat } from './result-markdown.ts';
import { formatResultOverview } from './result-overview.ts';
import type { ResultFormat } from './results.ts';
import { formatJson, joinLines } from './text.ts';

const tableFormat: ResultFormat = {
  format: (results, view, fleet) =>
    joinLines(view === 'overview' ? formatResultOverview(results, fleet) : formatResultDetails(results, fleet)),
  acceptsSummaries: true,
};

const jsonFormat: ResultFormat = {
  format: (results, _view, { withoutTarget = [], exceptions = [] }) =>
    formatJson({
      results,
      ...(withoutTarget.length > 0 && { withoutTarget }),
      ...(exceptions.length > 0 && { exceptions }),
    }),
};

/** Its keys are the choices of `-o` for `submit` and `remove`. */
export const RESULT_FORMATS = {
  table: tableFormat,
  json: jsonFormat,
} satisfies Record<string, ResultFormat>;

export type ResultFormatName = keyof typeof RESULT_FORMATS;

/**
 * Its keys are the choices of `-o` for `status`, and `select` has them too. To add a format, export a ResultFormat from a
 * new file in this folder, and give it a line here.
 */
export const STATUS_FORMATS = {
  ...RESULT_FORMATS,
  csv: csvFormat,
  markdown: markdownFormat,
  html: htmlFormat,
} satisfies Record<string, ResultFormat>;

export type StatusFormatName = keyof typeof STATUS_FORMATS;
