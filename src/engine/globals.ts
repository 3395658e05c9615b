import type { JsonObject } from '../model/json.ts';

/** Cleaner always sets these, and leaves them empty unless a selector asks for them. */
export const CLEANER_GLOBALS: JsonObject = {
  metrics: {},
  events: [],
  logs: '',
  logsPrevious: '',
  logsByContainer: {},
  logsPreviousByContainer: {},
};

export const ARGO_GLOBALS: JsonObject = { actionParams: {} };
