import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';

// These are the building blocks of the readiness rules: their results, and readers for an object's fields and
// conditions.

export interface Readiness {
  status: 'Current' | 'InProgress' | 'Failed' | 'Terminating';
  message: string;
}

export const CURRENT: Readiness = { status: 'Current', message: '' };

export function reportInProgress(reason: string, detail = ''): Readiness {
  return { status: 'InProgress', message: `it is not ready (${reason}${detail && `: ${detail}`})` };
}

export function reportFailed(reason: string, detail = ''): Readiness {
  return { status: 'Failed', message: `it has failed (${reason}${detail && `: ${detail}`})` };
}

/** Returns the value at a dotted path, such as `status.phase`. */
export function getField(object: JsonObject, path: string): Json | undefined {
  return path
    .split('.')
    .reduce<Json | undefined>((value, key) => (isJsonObject(value) ? value[key] : undefined), object);
}

export function getNumberField(object: JsonObject, path: string): number | undefined {
  const value = getField(object, path);
  return typeof value === 'number' ? value : undefined;
}

export function getStringField(object: JsonObject, path: string): string {
  const value = getField(object, path);
  return typeof value === 'string' ? value : '';
}

export function getListField(object: JsonObject, path: string): JsonObject[] {
  const value = getField(object, path);
  return Array.isArray(value) ? value.filter(isJsonObject) : [];
}

/** One of an object's `status.conditions`. Its message is left out, because a controller may quote a Secret in it. */
export interface ObjectCondition {
  type: string;
  status: string;
  reason: string;
}

export function listConditions(object: JsonObject): ObjectCondition[] {
  return getListField(object, 'status.conditions').map((condition) => ({
    type: getStringField(condition, 'type'),
    status: getStringField(condition, 'status'),
    reason: getStringField(condition, 'reason'),
  }));
}

export function findCondition(object: JsonObject, type: string, status: string): ObjectCondition | undefined {
  return listConditions(object).find((condition) => condition.type === type && condition.status === status);
}
