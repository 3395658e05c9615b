export { MoonsieveError, type Reason } from '../model/errors.ts';
export type { DefinitionDocument, ResourceSelector, Selection } from '../model/inputs.ts';
export type { Match, Result } from '../model/result.ts';
export { type EvaluateOptions, evaluate } from './evaluate.ts';
