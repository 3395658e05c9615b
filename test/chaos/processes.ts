import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process. Its start time tells it from a later one that has been given its id. */
export interface Process {
  pid: number;
  parent: number;
  started: string;
}

/** A process can end between any two reads. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    return undefined;
  }
}

function find(pid: number): Process | undefined {
  const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields && fields[0] !== 'Z' ? { pid, parent: Number(fields[1]), started: fields[19] as string } : undefined;
}

export const isAlive = ({ pid, started }: Process) => find(pid)?.started === started;

export const childrenOf = (parent: number) =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => find(Number(name)) ?? [])
    .filter((it) => it.parent === parent);

export function signal(target: Process, name: NodeJS.Signals) {
  if (isAlive(target)) unlessGone(() => process.kill(target.pid, name));
}

export const socketsOf = (pid: number) =>
  readdirSync(`/proc/${pid}/fd`).filter((fd) =>
    unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`))?.startsWith('socket:'),
  ).length;

export function residentMb(pid: number) {
  const status = unlessGone(() => readFileSync(`/proc/${pid}/status`, 'utf8')) ?? '';
  return Math.round(Number(/VmRSS:\s+(\d+)/.exec(status)?.[1] ?? 0) / 1024);
}
