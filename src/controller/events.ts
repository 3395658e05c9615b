import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { ObjectApi } from '../kube/objects.ts';
import { describeError } from '../model/errors.ts';
import { escapeText, shorten } from '../model/text.ts';
import type { CustomResource } from './resource.ts';

// This file creates the Kubernetes Events that `kubectl describe` shows. It does so in the background, and drops an Event
// that it cannot create, so that Events never delay or fail a reconcile.

const COMPONENT = 'moonsieve-controller';
/** The API server accepts the Events of a cluster-scoped object only in this namespace. */
const EVENT_NAMESPACE = 'default';
const MAX_MESSAGE_LENGTH = 1024;
const MAX_PENDING_EVENTS = 1000;

export interface ResourceEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export interface EventRecorder {
  record(resource: CustomResource, event: ResourceEvent): void;
  /** Resolves when the Events so far have been created or dropped. */
  flush(): Promise<void>;
}

/** `onFailure` is called for the first of each series of Events that could not be created. */
export function createEventRecorder(api: ObjectApi, onFailure: (cause: string) => void): EventRecorder {
  const limit = pLimit(1);
  let isFailing = false;

  function reportFailure(cause: string): void {
    if (!isFailing) onFailure(cause);
    isFailing = true;
  }

  return {
    record({ apiVersion, kind, metadata: { name, uid } }, { type, reason, message }) {
      if (limit.pendingCount >= MAX_PENDING_EVENTS) return reportFailure('too many are waiting for the API server');
      const now = new Date().toISOString();
      const eventName = `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}`;
      const event = {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { namespace: EVENT_NAMESPACE, name: eventName },
        involvedObject: { apiVersion, kind, name, uid },
        type,
        reason,
        message: shorten(escapeText(message), MAX_MESSAGE_LENGTH),
        source: { component: COMPONENT },
        reportingComponent: COMPONENT,
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      };
      limit(async () => {
        await api.create(event);
        isFailing = false;
      }).catch((error: unknown) => reportFailure(describeError(error)));
    },
    flush: () => limit(() => {}),
  };
}
