import type { JsonObject } from '../model/json.ts';

// k8s-cleaner and Argo CD give their scripts these globals, so scripts that were written for them get them here too.

/** k8s-cleaner always sets these, and leaves them empty unless a selector asks for them. */
export const CLEANER_GLOBALS: JsonObject = {
  metrics: {},
  events: [],
  logs: '',
  logsPrevious: '',
  logsByContainer: {},
  logsPreviousByContainer: {},
};

export const ARGO_GLOBALS: JsonObject = { actionParams: {} };
