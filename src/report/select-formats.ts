import type { Definition } from '../model/definition.ts';
import { STATUS_FORMATS } from './formats.ts';
import type { Gate } from './gate.ts';
import { formatResultsAsJunit } from './result-junit.ts';
import type { FleetContext, ReportedResult, ResultView } from './results.ts';
import { formatSarif, type SarifContext } from './sarif.ts';

// `select` has the formats of `status`, and two for CI systems, which also need to know of the gate and the files.

/** What `select` knows beside the results. */
export interface SelectContext extends FleetContext, SarifContext {
  policies: ReadonlyMap<string, Definition>;
  gate: Gate;
}

/** Every ResultFormat is one of these. */
export interface SelectFormat {
  format(results: readonly ReportedResult[], view: ResultView, context: SelectContext): string;
}

/** Its keys are the choices of `-o` for `select`. */
export const SELECT_FORMATS = {
  ...STATUS_FORMATS,
  sarif: { format: (results, _view, context) => formatSarif(results, context) },
  junit: { format: (results, _view, { gate, policies }) => formatResultsAsJunit(results, gate, policies) },
} satisfies Record<string, SelectFormat>;
