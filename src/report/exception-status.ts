import { type ExceptionStatus, formatExceptionName } from '../model/exception.ts';
import { formatTable, formatTime } from './text.ts';

// `status` shows the stored Exceptions below the results.

/** Whether somebody should edit or remove the Exception. */
export function needsAttention({ state }: ExceptionStatus): boolean {
  return state === 'Unused' || state === 'Expired' || state === 'Unreadable';
}

export function describeExceptionState(exception: ExceptionStatus): string {
  return `Exception ${formatExceptionName(exception)} (${exception.state}): ${exception.message}`;
}

export function formatExceptionTable(exceptions: readonly ExceptionStatus[]): string[] {
  return formatTable(
    exceptions.map((exception) => ({
      EXCEPTION: formatExceptionName(exception),
      STATE: exception.state,
      EXCEPTED: exception.state === 'InUse' || exception.state === 'Unused' ? String(exception.excepted) : undefined,
      UNTIL: exception.until && formatTime(exception.until),
      REASON: exception.reason,
      MESSAGE: exception.message,
    })),
  );
}
