export type { Action, DefinitionDocument, ResourceSelector, Selection } from '../kinds/typed-documents.ts';
export { MoonsieveError, type Reason } from '../model/errors.ts';
export type { Result } from '../model/public-result.ts';
export type { Match } from '../model/result.ts';
export { type EvaluateOptions, evaluate } from './evaluate.ts';
export { type LoadOptions, load } from './load.ts';
