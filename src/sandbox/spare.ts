import { DEFAULT_LIMITS } from '../model/limits.ts';
import { type ProcessOptions, SandboxProcess, toProcessOptions } from './process.ts';

const SPARE_OPTIONS = toProcessOptions(DEFAULT_LIMITS);

let spare: SandboxProcess | undefined;

/** Runs `work` while a process for the default limits is already starting, for the first pool that it suits. */
export async function withSpareProcess<T>(work: () => Promise<T>): Promise<T> {
  spare = new SandboxProcess(SPARE_OPTIONS);
  try {
    return await work();
  } finally {
    await takeSpare()?.close();
  }
}

function takeSpare(): SandboxProcess | undefined {
  const taken = spare;
  spare = undefined;
  return taken;
}

/** The spare process if it has these options, or else a new one. */
export function obtainProcess(options: ProcessOptions): SandboxProcess {
  const taken = takeSpare();
  if (taken && options.heapMb === SPARE_OPTIONS.heapMb && options.keptMb === SPARE_OPTIONS.keptMb) return taken;
  void taken?.close();
  return new SandboxProcess(options);
}
