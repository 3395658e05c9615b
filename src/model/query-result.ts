import type { JsonObject } from './json.ts';
import type { Match, Result } from './result.ts';

// `moonsieve query` gives an ordinary Result for each cluster, whose matches also have the values of its columns.

export interface QueryMatch extends Match {
  /** Has the value of each `--column` under its name. Lua's nil is null. */
  columns?: JsonObject;
}

export interface QueryResult extends Result {
  matches?: QueryMatch[];
  unconfirmedMatches?: QueryMatch[];
}
